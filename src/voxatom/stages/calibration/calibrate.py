"""From one or several scorers' scores to log-likelihood ratios."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, TypeAlias, cast

import msgspec
import numpy as np

from voxatom.arrays import Floats, Indices, Mask, number
from voxatom.metrics.validation import Validation, validate
from voxatom.scoring.calibration import Calibration, train_calibration
from voxatom.stages.calibration import hardening
from voxatom.stages.calibration.fusion import Evidence, Features, balanced
from voxatom.stages.calibration.guard import RIPPLE, Domain
from voxatom.stages.calibration.qmf import Qmfs, audio_faults, uses_known_targets
from voxatom.systems.recordings import DevelopmentCopy
from voxatom.systems.rows import Rows
from voxatom.systems.stage import (
    Combined,
    Combiner,
    Count,
    Node,
    NonNegativeFloat,
    NonNegativeInt,
    OutOfDomain,
    Pairs,
    Proportion,
    merged,
)
from voxatom.systems.training.job import Job
from voxatom.systems.training.shifts import shifted
from voxatom.systems.training.trial_sets import (
    LEAST_SPEAKERS,
    TrialSet,
    draw_trial_sets,
    is_cross_session,
    returning_speakers,
)
from voxatom.systems.values import Kind, ScorerInputs, concatenate, take

_LEAST_TARGETS = 50
_LEAST_SHARE = 0.1  # of the trials, from which a recalibration has met their band
_CHUNK = 1 << 16


@dataclass(frozen=True)
class Calibrations:
    """What the stage learns.

    Attributes:
        alone, known_targets: The fusions for trials that are scored alone, and among other models.
        bands: Whether it was fitted on trials with no, one and two sides of telephone audio.
        ceiling: The calibration of the first input by itself.
        earlier: The fit that this one replaced, which still serves the other bands.
    """

    alone: Calibration
    known_targets: Calibration
    qmfs: Qmfs
    domain: Domain
    bands: tuple[bool, bool, bool] = (True, True, True)
    validation: Validation | None = None
    ceiling: Calibration | None = None
    earlier: "Calibrations | None" = None


Fitted: TypeAlias = Node[Calibrations | None]


class Calibrate(Combiner[Calibrations | None], frozen=True, kw_only=True):
    """Fuse the inputs' scores into an LLR, fitted on cross-session trials of the development speakers.

    A recalibration changes only the LLRs of the bands, telephone or wide, that it was fitted on.

    Attributes:
        copies: The versions of the development speech that trials are drawn from.
        weights: How often each of the first copies is drawn, where every other has a weight of one.
        rounds: How many lists of trials are drawn.
        shifts: Each list draws one of these, and all its vectors move one random way, as shared words or an
            unfamiliar population would move them. Unrelated ones get that cosine, or half at 20 s.
        prior: The target prior at which the fit is best.
        ridge: How strongly the weights are pulled toward zero.
        quality: Let the fit see each side's noise, echo and marks of processing, and how much of `band` it
            lacks. That takes copies with many channels to learn from.
        hardened: Add 15 copies in which all speakers share a simulated line, room, noise, codec or kind of
            processing, and fit with `quality` and a `ridge` of 1 at least. This needs audio.
        ignored: Measures that the fit does not see, such as "snr". It might know a few speakers by them.
        band: The lowest and highest frequency that the inputs use, in Hz.
        strangeness: Let the fit see how far both sides are from the cohort of each S-normalised input.
        side_inputs: This many of the last inputs say nothing of the voice, and only set the weights.
        steady_inputs: This many of the first inputs are those that a shared channel moves least. They get a
            fusion of their own, blind to quality, and the LLR is a soft minimum of that and the whole one.
        ceiling: If set, the LLR is at most this far above that of the first input by itself, and as much
            again for each unit by which that exceeds 2. Put first the score that unknown artefacts move
            least, and the others cannot carry a trial without it. Nor can other enrolled voices raise a
            positive LLR if both sides have noise, echo or a telephone's band, as they may lack that channel.
        caution: Take up to this much off the LLR as an enrolment grows past 30 s, if both sides have
            noise, echo or a telephone's band. A channel that both share builds up as a voice does.
        room_caution: Take up to this much off the LLR if both sides show a room's ripple. A real room moves
            impostors in its own way, which a fit to other rooms does not foresee.
        guard: Hold the LLR near zero when the audio is worse than any that calibration met.
        common_audio: The guard lets this share of two recordings' speech be the very same audio.
        ripple: The guard lets both sides have so many decibels of ripple, or more if development speech does.
    """

    copies: Annotated[tuple[DevelopmentCopy, ...], msgspec.Meta(min_length=1)] = (
        DevelopmentCopy(),
        DevelopmentCopy(seconds=(1.5, 5), share=0.5),
    )
    weights: tuple[Annotated[float, msgspec.Meta(gt=0, le=1e6)], ...] = (2,)
    rounds: Count = 80
    shifts: Annotated[tuple[Proportion, ...], msgspec.Meta(min_length=1)] = (0,)
    prior: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.02
    ridge: NonNegativeFloat = 0.01
    quality: bool = False
    hardened: bool = False
    ignored: tuple[str, ...] = ()
    band: tuple[float, float] = (150, 7000)
    strangeness: bool = False
    side_inputs: NonNegativeInt = 0
    steady_inputs: NonNegativeInt = 0
    ceiling: NonNegativeFloat | None = None
    caution: NonNegativeFloat = 0
    room_caution: NonNegativeFloat = 0
    guard: bool = True
    common_audio: Proportion = 0
    ripple: NonNegativeFloat = RIPPLE

    def files(self) -> list[Path]:
        return [path for copy in self.copies for path in copy.files()]

    def check(self, inputs: int) -> None:
        if inputs <= self.side_inputs:
            raise ValueError("it needs the scores of one stage or more, besides any side inputs")

    def train(self, job: Job) -> Calibrations | None:
        if self.hardened and job.node.origin.kind == Kind.AUDIO:
            return self._with_shared_channels().train(job)
        dev = job.development(self.copies)
        rows = Rows.of(0) if dev is None else job.node.rows(dev)
        speakers, trial_sets = returning_speakers(rows), []
        if speakers >= LEAST_SPEAKERS:
            trial_sets = list(draw_trial_sets(rows, self.rounds, copies=self.copies, weights=self.weights))
        if dev is None or sum(drawn.targets.sum() for drawn in trial_sets) < _LEAST_TARGETS:
            job.note(
                f"Not calibrated, so scores are not likelihood ratios. Calibration needs {LEAST_SPEAKERS} "
                f"speakers outside training with two recordings or more each, and has {speakers}: give more."
            )
            return None
        if not is_cross_session(rows):
            job.note(
                f"Fewer than {LEAST_SPEAKERS} speakers are known to have two sessions, so a speaker's trials "
                "may be within one. Across sessions, expect more misses and overconfident LLRs."
            )
        return self._fit(job, dev, trial_sets)

    def score(self, node: Fitted, enrolled: Combined, tests: ScorerInputs, pairs: Pairs) -> Floats:
        evidence, rows = self._evidence(node, enrolled, tests, pairs), node.rows(tests)
        llrs = evidence.scores.mean(axis=1)
        for model, chosen in _in_charge(node, enrolled.rows, rows, pairs):
            fusion = model.known_targets if uses_known_targets(enrolled.rows, pairs) else model.alone
            for part in np.split(chosen, range(_CHUNK, len(chosen), _CHUNK)):
                features = Features.of(take(evidence, part), model.qmfs, enrolled.rows, rows, pairs[part])
                llrs[part] = features.fused(fusion, model.ceiling, self.ceiling or 0)
            llrs[chosen] -= self._cautions(model.qmfs, enrolled.rows, rows, pairs[chosen])
            if model.ceiling and uses_known_targets(enrolled.rows, pairs):
                llrs[chosen] = self._unaided(node, model.qmfs, enrolled, tests, pairs[chosen], llrs[chosen])
            reasons = self.out_of_domain(node, enrolled, tests, pairs[chosen], llrs[chosen])
            outside = chosen[np.any([np.zeros(len(chosen), bool), *reasons.values()], axis=0)]
            llrs[outside] = model.domain.held_back(llrs[outside])
        return llrs

    def is_calibrated(self, node: Fitted) -> bool:
        return node.model is not None

    def out_of_domain(
        self, node: Fitted, enrolled: Combined, tests: ScorerInputs, pairs: Pairs, llrs: Floats
    ) -> OutOfDomain:
        if node.model is None or not self.guard:
            return node.inputs[0].out_of_domain(enrolled.prints[0], tests, pairs, llrs)
        models, rows = enrolled.rows, node.rows(tests)
        parts = _in_charge(node, models, rows, pairs)
        return merged(len(pairs), [(c, m.domain.exceeded(models, rows, pairs[c], llrs[c])) for m, c in parts])

    def validation(
        self, node: Fitted, enrolled: Combined, tests: ScorerInputs, pair: Pairs
    ) -> Validation | None:
        for model, _ in _in_charge(node, enrolled.rows, node.rows(tests), pair):
            return model.validation
        return node.inputs[0].validation(enrolled.prints[0], tests, pair)

    def _with_shared_channels(self) -> "Calibrate":
        weights = (*self.weights, *[1] * len(self.copies))[: len(self.copies)]
        return msgspec.structs.replace(
            self,
            copies=self.copies + hardening.CHANNELS,
            weights=weights + (hardening.WEIGHT,) * len(hardening.CHANNELS),
            ridge=max(self.ridge, 1),
            quality=True,
            hardened=False,
        )

    def _cautions(self, qmfs: Qmfs, models: Rows, tests: Rows, pairs: Pairs) -> Floats | float:
        exposures = (self.caution, qmfs.exposure_to_channels), (self.room_caution, qmfs.exposure_to_rooms)
        return sum(most * exposure(models, tests, pairs) for most, exposure in exposures if most)

    def _unaided(
        self, node: Fitted, qmfs: Qmfs, enrolled: Combined, tests: ScorerInputs, pairs: Pairs, llrs: Floats
    ) -> Floats:
        """The LLRs without what other enrolled voices add to a positive one whose two sides are degraded."""
        capped = (llrs > 0) & qmfs.both_degraded(enrolled.rows, node.rows(tests), pairs)
        if capped.any():
            alone = self.score(node, enrolled, tests, replace(pairs[capped], known_targets=False))
            llrs[capped] = np.minimum(llrs[capped], alone.clip(0))
        return llrs

    def _evidence(self, node: Node, enrolled: Combined, tests: ScorerInputs, pairs: Pairs) -> Evidence:
        return Evidence.of(
            node, enrolled, tests, pairs, side_inputs=self.side_inputs, strangeness=self.strangeness
        )

    def _fit(self, job: Job, dev: ScorerInputs, trial_sets: list[TrialSet]) -> Calibrations:
        faults = (fault for fault in audio_faults(*self.band) if fault.measure not in self.ignored)
        rows, qmfs = job.node.rows(dev), Qmfs(tuple(faults) if self.quality else ())
        scored = job.workers.map_here(partial(self._trials, job.node, qmfs, dev), trial_sets, "Calibrating")
        singly, among_others, sides = concatenate(list(scored))
        targets = np.concatenate([drawn.targets for drawn in trial_sets])
        weights = np.concatenate([balanced(drawn.targets) for drawn in trial_sets])
        fit = partial(train_calibration, targets=targets, prior=self.prior, weights=weights, ridge=self.ridge)
        # LLRs allow for quality already. They are only scaled and shifted, which few speakers can support.
        weigh = not _has_llrs(job.node)
        alone, known_targets = job.workers.map_here(
            lambda f: fit(f.scores, f.qmfs * weigh, hold_scores=self.quality, steady=self._steady(f, qmfs)),
            [singly, among_others],
        )
        ceiling = None if self.ceiling is None else fit(singly.scores[:, :1], singly.plain)

        speakers = number(rows.speaker)
        voices = concatenate([drawn.speakers(speakers) for drawn in trial_sets])
        validation = validate(singly.fused(alone, ceiling, self.ceiling or 0), targets, *voices, fitted=True)
        wide, mixed, narrow = (bool(np.mean(sides == count) >= _LEAST_SHARE) for count in range(3))
        bands, earlier = (wide, mixed, narrow), cast(Fitted, job.node).model
        while earlier and all(np.greater_equal(bands, earlier.bands)):
            earlier = earlier.earlier
        domain = Domain.of(rows, common_audio=self.common_audio, ripple=self.ripple)
        return Calibrations(alone, known_targets, qmfs, domain, bands, validation, ceiling, earlier)

    def _steady(self, features: Features, qmfs: Qmfs) -> tuple[Mask, Mask] | None:
        """The scores and QMFs that the fusion of the steady inputs sees."""
        scores = np.arange(features.scores.shape[1]) < self.steady_inputs
        return (scores, ~qmfs.from_faults(features.qmfs.shape[1])) if scores.any() else None

    def _trials(
        self, node: Node, qmfs: Qmfs, dev: ScorerInputs, drawn: TrialSet
    ) -> tuple[Features, Features, Indices]:
        """A trial set's features, alone and then with known targets, and its telephone sides."""
        dev = shifted(dev, drawn, self.shifts)
        enrolled = cast(Combined, node.enrol(take(dev, drawn.enrolled), drawn.owners))
        tests = take(dev, drawn.tests)
        sides = enrolled.rows, node.rows(tests)
        singly, among_others = (
            Features.of(self._evidence(node, enrolled, tests, pairs), qmfs, *sides, pairs)
            for pairs in (drawn.pairs, replace(drawn.pairs, known_targets=True))
        )
        return singly, among_others, qmfs.telephone_sides(*sides, drawn.pairs)


def _has_llrs(node: Node) -> bool:
    return len(node.inputs) == 1 and node.inputs[0].is_calibrated


def _in_charge(
    node: Fitted, models: Rows, tests: Rows, pairs: Pairs
) -> Iterator[tuple[Calibrations, Indices]]:
    """Give each trial to the latest fit that met its band. The others keep their input's LLRs."""
    model, left = node.model, np.arange(len(pairs))
    while model and len(left):
        met = np.array(model.bands)[model.qmfs.telephone_sides(models, tests, pairs[left])]
        met |= not (model.earlier or _has_llrs(node))
        if met.any():
            yield model, left[met]
        model, left = model.earlier, left[~met]
