"""The built-in network's opinion of what a model without a network would accept.

Supervectors and i-vectors take much that two recordings share for a voice, and the network's cosine moves
far less. It can only turn an accept into `inconclusive`, and leaves the LLR as it is.
`python -m recipes.second_opinion` measures it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from voxatom.arrays import Floats, Mask, unit
from voxatom.models.names import BUILT_IN
from voxatom.stages.calibration.calibrate import Calibrate, Calibrations
from voxatom.stages.calibration.guard import shows_artefacts
from voxatom.stages.front_end.speech import Speech
from voxatom.systems.graph import ancestry
from voxatom.systems.recordings import Block
from voxatom.systems.rows import Rows
from voxatom.systems.runtime.compute import compute
from voxatom.systems.stage import Node, OutOfDomain, Transform
from voxatom.systems.values import Kind
from voxatom.tasks.segmentation import built_in_network

SPEEDS_FILE = BUILT_IN.with_name("speeds.npy")
"""A row of weights and an offset for each of: the usual voices, deeper ones and higher ones."""

# The cosine that endless speech needs: usually, with a sign that more than a voice is shared, and in a room.
_USUAL, _STRICT, _IN_A_ROOM = 0.61, 0.69, 0.78
_HALVED_AT = 0.75  # seconds of speech on each side, at which cosines are half those of endless speech
_ONE_PHRASE = 5  # seconds of speech
_SHARED_WORDS = 0.63  # the cosine that one phrase a side needs, however short it is
_DEFAULT_THRESHOLD, _PER_NAT = np.log(99), 0.03  # A lower threshold asks for a lower cosine too.
_NOISY_SNR, _QUIET_SNR = 24, 30
_UNCLEAR, _CLEAR = 5.5, 7  # as `Rows.clarity`
_FAINT_RIPPLE, _ROOM_RIPPLE = 0.4, 0.7  # A long echo leaves only the first, but blurs the speech.
_TELEPHONE_HERTZ, _WIDE_HERTZ = 3700, 7000
_USUAL_DYNAMICS, _FLAT_DYNAMICS = 8, 5  # decibels
_HISS_BAND, _LOUD_HISS = (5000, 7000), -31  # hertz, and decibels
_UNUSUAL = 0.25  # the probability of a usual voice, under which it is not one

_UNCONFIRMED = (
    "This model can take shared words, surroundings or processing for a shared voice, and the built-in "
    "network does not confirm the match. More speech may settle it, or use the built-in model."
)
_UNHEARD = (
    "{}, which this model can take for a shared voice. So that the built-in network can check such matches, "
    "enrol another recording of this speaker, by force if you are sure of it."
)


@dataclass(frozen=True)
class Heard:
    """A row for each recording. One that the network never heard has zeros and NaN.

    Attributes:
        voices: The network's vectors, times their seconds of speech so that a speaker's add up.
        dynamics: Decibels from the median frame of speech to the loudest tenth.
        hiss: The high band's floor during loud speech, in decibels against that speech.
    """

    voices: Floats
    dynamics: Floats
    hiss: Floats


class _Levels(Transform[None], frozen=True, kw_only=True):
    takes, gives = Kind.SPEECH, Kind.VECTORS

    def apply(self, model: None, value: list[Speech]) -> Floats:
        return np.array([(_dynamics(s), _hiss(s)) if s.mask.any() else (np.nan, np.nan) for s in value])


def needs_second_opinion(scorer: Node) -> bool:
    """Whether a model is guarded and reads audio, but has no network of its own."""
    stages = [node.stage for node in ancestry([scorer])]
    outputs = {stage.gives for stage in stages if stage.takes == Kind.SPEECH}
    return outputs == {Kind.FRAMES} and any(isinstance(stage, Calibrate) and stage.guard for stage in stages)


def hear(block: Block) -> Heard:
    network = built_in_network()
    voices, levels = compute([network, Node("levels", _Levels(), network.inputs)], block).values()
    return Heard((voices.value * voices.rows.seconds[:, None]).astype(np.float32), *levels.value.T)


def doubts(
    scorer: Node,
    models: Rows,
    voices: Floats,
    tests: Rows,
    heard: Heard,
    threshold: float = _DEFAULT_THRESHOLD,
) -> OutOfDomain:
    """Why trials should not be accepted. There is a model for each test, or one for them all.

    Args:
        voices: For each model, the sum of its recordings' `voices`. Where a side has none, as in a gallery of
            voxatom 0.1.0, a sign of something shared is reason enough, unless the calibration met its like.
    """

    def both(shows: Callable[[Rows], Mask]) -> Mask:
        return shows(models) & shows(tests)

    phrases = both(lambda rows: rows.seconds / rows.count < _ONE_PHRASE)
    echoing, narrow = both(_echoes), both(lambda rows: rows.bandwidth < _WIDE_HERTZ)
    met_rooms, met_telephones = _has_met(scorer)
    signs = {
        "The recordings are so short that they may share their words": phrases,
        "The audio's dynamics are compressed": heard.dynamics < _FLAT_DYNAMICS,
        "The voice is higher or deeper than is usual": _is_unusual(heard.voices),
        "The speech has a hiss that its pauses lack": (heard.hiss > _LOUD_HISS) & (tests.snr > _QUIET_SNR),
        "Both recordings have a room's echo": echoing & (not met_rooms),
        "Both recordings have noise, music or a long echo": both(_is_noisy),
        "Both recordings lack the high frequencies": narrow & (not met_telephones),
    }
    blurred = both(lambda rows: rows.clarity < _CLEAR)
    strict = np.any([*signs.values(), narrow, blurred, both(shows_artefacts)], axis=0)
    ours, theirs = (rows.seconds / (rows.seconds + _HALVED_AT) for rows in (models, tests))
    needed = np.select([echoing, strict], [_IN_A_ROOM, _STRICT], _USUAL) * np.sqrt(ours * theirs)
    needed = np.maximum(needed, _SHARED_WORDS * phrases) - _PER_NAT * max(_DEFAULT_THRESHOLD - threshold, 0)
    unheard = ~(voices.any(axis=-1) & heard.voices.any(axis=-1))
    found = {_UNCONFIRMED: ~unheard & (np.vecdot(unit(voices), unit(heard.voices)) < needed)}
    for sign, holds in signs.items():
        found[_UNHEARD.format(sign)] = unheard & holds
        unheard &= ~holds  # one reason will do
    return found


def _has_met(scorer: Node) -> tuple[bool, bool]:
    """Whether any of a model's calibrations was fitted on rooms, and any on a telephone's band."""
    rooms = telephones = False
    for node in ancestry([scorer]):
        if isinstance(node.stage, Calibrate) and isinstance(node.model, Calibrations):
            rooms |= any(copy.room for copy in node.stage.copies)
            telephones |= node.model.domain.bandwidth < _TELEPHONE_HERTZ
    return rooms, telephones


def _echoes(rows: Rows) -> Mask:
    return rows.ripple > np.where(rows.clarity < _CLEAR, _FAINT_RIPPLE, _ROOM_RIPPLE)


def _is_noisy(rows: Rows) -> Mask:
    return (rows.snr < _NOISY_SNR) | (rows.clarity < _UNCLEAR)


def _dynamics(speech: Speech) -> float:
    """Drawn toward the usual by one second's worth, since a few words show little."""
    median, loud = np.quantile(speech.spectra.energy[speech.mask], [0.5, 0.9])
    seconds = speech.quality.seconds
    return float((seconds * 10 * np.log10(loud / median) + _USUAL_DYNAMICS) / (seconds + 1))


def _hiss(speech: Speech) -> float:
    """Vowels leave the high band empty, so it shows noise that a gate or coarse samples hide from the SNR."""
    spectra, spoken = speech.spectra, speech.spectra.energy[speech.mask]
    loud = speech.mask & (spectra.energy >= np.median(spoken))
    high = spectra.power[loud, slice(*np.searchsorted(spectra.hertz, _HISS_BAND))].mean(axis=1)
    return float(10 * np.log10(np.quantile(high, 0.1) / spoken.mean() + 1e-30))


def _is_unusual(voices: Floats) -> Mask:
    odds = np.exp(unit(voices) @ _speeds()[:, :-1].T + _speeds()[:, -1])
    return voices.any(axis=1) & (odds[:, 0] < _UNUSUAL * odds.sum(axis=1))


@cache
def _speeds() -> Floats:
    return np.load(SPEEDS_FILE)
