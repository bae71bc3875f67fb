"""The reject option: the audio that a calibration can judge, and what becomes of LLRs outside that."""

from dataclasses import dataclass, field

import numpy as np

from voxatom.arrays import Floats, Mask
from voxatom.features.fingerprint import common_seconds
from voxatom.systems.rows import Rows
from voxatom.systems.stage import OutOfDomain, Pairs, merged

NEEDED_SECONDS = 1.0
"""The least speech, on each side, that is judged at all."""

_VARIETY = 0.15, 0.4  # Tunes and buzzes lie under the first, and the second is ample for speech.
# Cries, sneezes and barks are as unclear as speech in noise, but have no noise to account for it.
_CRY = {"clarity": 5, "variety": 0.65, "snr": 36}
# The most that untouched speech shows.
_CLEAN = {"holes": 0.014, "gating": 0.9, "tone": 3.0, "clipping": 0.01}
RIPPLE = 1.5
_ARTEFACTS = {
    "holes": "the marks of a low-rate codec or a denoiser",
    "gating": "the marks of a noise gate",
    "tone": "a steady tone",
    "clipping": "clipping",
    "ripple": "the ripple of a strong echo, a filter or crude resampling",
}


def shows_artefacts(rows: Rows) -> Mask:
    """Which recordings have more of some artefact than untouched speech does."""
    return np.any([getattr(rows, name) > most for name, most in _CLEAN.items()], axis=0)


@dataclass(frozen=True)
class Domain:
    """The worst audio that calibration met often enough to judge. `Rows` describes the measures.

    Attributes:
        clarity: Under this, music and tones that pass the voice detector begin.
        artefacts: The most of each that both sides of a trial may show.
        ripple: The same for this measure. Crude resampling gives more than a room does.
        common_audio: The greatest share of their speech that may be the very same audio.
        most_llr: The most that a trial outside the domain can count, either way.
    """

    low_edge: float
    bandwidth: float
    snr: float
    variety: float
    clarity: float = 2.7
    artefacts: dict[str, float] = field(default_factory=_CLEAN.copy)
    ripple: float = RIPPLE
    common_audio: float = 0.0
    most_llr: float = 2.0

    @classmethod
    def of(cls, rows: Rows, *, common_audio: float, ripple: float = RIPPLE) -> "Domain":
        """An artefact is judged only if it is usual in some copy of the speech, as it is then shared."""
        variety = np.clip(np.quantile(rows.variety, 0.01) - 0.1, *_VARIETY)
        rows = rows.filled(0)  # so that a measure which is never taken sets no limit
        copies = [rows.copy == copy for copy in np.unique(rows.copy)]
        artefacts = {
            name: max(clean, *(1.25 * float(np.quantile(getattr(rows, name)[copy], 0.9)) for copy in copies))
            for name, clean in _CLEAN.items()
        }
        return cls(
            float(np.quantile(rows.low_edge, 0.99)) + 100,
            float(np.quantile(rows.bandwidth, 0.01)) * 0.9,
            float(np.quantile(rows.snr, 0.01)) - 3,
            float(np.nan_to_num(variety, nan=-1)),
            artefacts=artefacts,
            ripple=max(ripple, 1.5 * float(np.median(rows.ripple))),
            common_audio=common_audio,
        )

    def exceeded(self, models: Rows, tests: Rows, pairs: Pairs, llrs: Floats) -> OutOfDomain:
        """The trials that are out of bounds.

        What two recordings share only makes them more alike, so it casts no doubt on a negative LLR.
        """
        ours, theirs = self._faults(models)[:, pairs.models], self._faults(tests)[:, pairs.tests]
        either, both = ours | theirs, ours & theirs  # only noise that both sides have can pass for a voice
        found = {
            "There is too little speech to judge.": either[0],
            "Too much of the voice's frequency range is missing for this model to judge.": either[1],
            "Both recordings are noisier than this model can judge.": both[2],
            "Neither recording is clearly speech. Try one with less noise, echo or music.": both[3],
        }
        alike = np.flatnonzero(llrs > 0)
        return found | merged(len(pairs), [(alike, self._shared(models, tests, pairs[alike]))])

    def held_back(self, llrs: Floats) -> Floats:
        """LLRs for trials outside the domain: near zero, and in the same order."""
        return llrs * self.most_llr / (np.abs(llrs) + 5 * self.most_llr)

    def _faults(self, rows: Rows) -> Mask:
        narrow = (rows.low_edge > self.low_edge) | (rows.bandwidth < self.bandwidth)
        unclear = (rows.clarity < self.clarity) | (rows.variety < self.variety)
        unclear |= (
            (rows.clarity < _CRY["clarity"]) & (rows.variety < _CRY["variety"]) & (rows.snr > _CRY["snr"])
        )
        return np.array([rows.seconds < NEEDED_SECONDS, narrow, rows.snr < self.snr, unclear])

    def _shared(self, models: Rows, tests: Rows, pairs: Pairs) -> OutOfDomain:
        """A side that was stored without a measure may have any artefact that the other side shows."""
        found = {}
        for name, most in (self.artefacts | {"ripple": self.ripple}).items():
            lesser = np.fmin(getattr(models, name)[pairs.models], getattr(tests, name)[pairs.tests])
            reason = f"The audio has {_ARTEFACTS[name]}, which this model can take for a shared voice."
            found[reason] = lesser > most
        prints = zip(models.fingerprint[pairs.models], tests.fingerprint[pairs.tests], strict=True)
        common = np.array([common_seconds(ours, theirs) for ours, theirs in prints])
        reason = "Both recordings hold the very same stretch of audio, such as an announcement. Cut it out."
        speech = np.sqrt(
            models.seconds[pairs.models] / models.count[pairs.models] * tests.seconds[pairs.tests]
        )
        return found | {reason: common > self.common_audio * speech}
