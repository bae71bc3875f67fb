"""The built-in network's opinion of what a model without a network would accept.

Supervectors and i-vectors take much that two recordings share for a voice, and the network's cosine moves
far less. It can only turn an accept into `inconclusive`, and leaves the LLR as it is.
`python -m recipes.second_opinion` measures it.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from voxatom.arrays import Floats, Mask, unit
from voxatom.models.names import BUILT_IN
from voxatom.stages.calibration.calibrate import Calibrate
from voxatom.stages.calibration.guard import shows_artefacts
from voxatom.stages.calibration.qmf import Qmfs
from voxatom.stages.front_end.speech import Speech
from voxatom.systems.graph import ancestry
from voxatom.systems.recordings import Block
from voxatom.systems.rows import Rows
from voxatom.systems.runtime.compute import compute
from voxatom.systems.stage import Node, OutOfDomain, Pairs, Transform
from voxatom.systems.values import Kind
from voxatom.tasks.segmentation import built_in_network

SPEEDS_FILE = BUILT_IN.with_name("speeds.npy")
"""A row of weights and an offset for each of: the usual voices, deeper ones and higher ones."""

# The cosine that endless speech needs, without and with a sign that the recordings share more than a voice.
_USUAL, _STRICT = 0.61, 0.69
_HALVED_AT = 0.75  # seconds of speech on each side, at which cosines are half those of endless speech
_ONE_PHRASE = 5  # seconds of speech
_SHARED_WORDS = 0.63  # the cosine that one phrase a side needs, however short it is
_DEFAULT_THRESHOLD, _PER_NAT = np.log(99), 0.03  # A lower threshold asks for a lower cosine too.
_NOISY_SNR = 20
_USUAL_DYNAMICS, _FLAT_DYNAMICS = 8, 5  # decibels
_UNUSUAL = 0.25  # the probability of a usual voice, under which it is not one


@dataclass(frozen=True)
class Heard:
    """A row for each recording.

    Attributes:
        voices: The network's vectors, times their seconds of speech so that a speaker's add up.
        dynamics: Decibels from the median frame of speech to the loudest tenth.
    """

    voices: Floats
    dynamics: Floats


class _Dynamics(Transform[None], frozen=True, kw_only=True):
    takes, gives = Kind.SPEECH, Kind.VECTORS

    def apply(self, model: None, value: list[Speech]) -> Floats:
        return np.array([[_dynamics(speech)] for speech in value], np.float32)


def needs_second_opinion(scorer: Node) -> bool:
    """Whether a model is guarded and reads audio, but has no network of its own."""
    stages = [node.stage for node in ancestry([scorer])]
    outputs = {stage.gives for stage in stages if stage.takes == Kind.SPEECH}
    return outputs == {Kind.FRAMES} and any(isinstance(stage, Calibrate) and stage.guard for stage in stages)


def hear(block: Block) -> Heard:
    network = built_in_network()
    voices, dynamics = compute([network, Node("dynamics", _Dynamics(), network.inputs)], block).values()
    return Heard((voices.value * voices.rows.seconds[:, None]).astype(np.float32), dynamics.value[:, 0])


def doubts(models: Rows, voices: Floats, tests: Rows, heard: Heard, threshold: float) -> OutOfDomain:
    """Why trials should not be accepted. Each argument has a row for each trial.

    Args:
        voices: The sum of the enrolled recordings' `voices`. Where that is zero, as in a gallery of voxatom
            0.1.0, any sign of something shared is reason enough.
    """
    phrases = np.maximum(models.seconds / models.count, tests.seconds) < _ONE_PHRASE
    signs = {
        "The recordings are so short that they may share their words": phrases,
        "The audio's dynamics are compressed": heard.dynamics < _FLAT_DYNAMICS,
        "The voice is higher or deeper than is usual": _is_unusual(heard.voices),
        "Both recordings are noisy": np.maximum(models.snr, tests.snr) < _NOISY_SNR,
    }
    trials = np.arange(len(tests))
    degraded = Qmfs(()).both_degraded(models, tests, Pairs(trials, trials))
    strict = np.any([*signs.values(), degraded, shows_artefacts(models) & shows_artefacts(tests)], axis=0)
    shrinkage = np.sqrt(np.prod([r.seconds / (r.seconds + _HALVED_AT) for r in (models, tests)], axis=0))
    needed = np.where(phrases, _SHARED_WORDS, np.where(strict, _STRICT, _USUAL) * shrinkage)
    needed -= _PER_NAT * max(_DEFAULT_THRESHOLD - threshold, 0)
    known = voices.any(axis=1)
    found = {
        f"{sign}, which this model can take for a shared voice. Enrol another recording of this speaker, "
        "so that it can be checked.": holds & ~known
        for sign, holds in signs.items()
    }
    reason = (
        "This model can take shared words, surroundings or processing for a shared voice, and the built-in "
        "network does not confirm the match. More speech may settle it, or use the built-in model."
    )
    return found | {reason: known & (np.vecdot(unit(voices), unit(heard.voices)) < needed)}


def _dynamics(speech: Speech) -> float:
    """Drawn toward the usual by one second's worth, since a few words show little."""
    if not speech.mask.any():
        return _USUAL_DYNAMICS
    median, loud = np.quantile(speech.spectra.energy[speech.mask], [0.5, 0.9])
    seconds = speech.quality.seconds
    return float((seconds * 10 * np.log10(loud / median) + _USUAL_DYNAMICS) / (seconds + 1))


def _is_unusual(voices: Floats) -> Mask:
    odds = np.exp(unit(voices) @ _speeds()[:, :-1].T + _speeds()[:, -1])
    return odds[:, 0] < _UNUSUAL * odds.sum(axis=1)


@cache
def _speeds() -> Floats:
    return np.load(SPEEDS_FILE)
