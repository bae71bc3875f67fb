"""Scorers that read a claim off the test's sparse code."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from voxatom.arrays import Floats, Indices, Mask, group_means, is_one_each, members, unit
from voxatom.sparse.dictionary import Dictionary
from voxatom.sparse.enrolled import EnrolledDictionary
from voxatom.sparse.measures import Measure
from voxatom.sparse.omp import omp
from voxatom.sparse.support import score_on_support
from voxatom.systems.stage import Count, Pairs, Proportion, Scorer
from voxatom.systems.training.job import Job
from voxatom.systems.values import Batch, Kind


@dataclass(frozen=True)
class Atoms:
    """Some models, of which each has one atom at least.

    Attributes:
        atoms: At unit length and padded with zeros, shape (m, exemplars, d).
        correlations: With the background, shape (m, exemplars, k). Finding them is most of a trial's work.
    """

    atoms: Floats
    correlations: Floats

    @classmethod
    def of(cls, atoms: Floats, background: Dictionary) -> "Atoms":
        """A model with no speech needs a place too. It gets one coordinate, which is like no voice."""
        atoms = np.asarray(atoms, np.float32)
        if (voiceless := ~np.vecdot(atoms, atoms).any(axis=1)).any():
            atoms = atoms.copy()
            atoms[voiceless, 0, 0] = 1
        correlations = background.correlate(atoms.reshape(-1, atoms.shape[2]))
        return cls(atoms, correlations.reshape(*atoms.shape[:2], len(background)))

    @cached_property
    def dictionaries(self) -> dict[object, tuple[Dictionary, EnrolledDictionary]]:
        """Inner products that last from one block of tests to the next."""
        return {}


class EnrolledAtoms(Scorer[Dictionary], frozen=True, kw_only=True):
    """Append the enrolled voices as atoms to the dictionary that `uses` names, and code each test over all.

    Attributes:
        measure: "share" is the claimed voice's share of the code. "l1" is the l1 norm of its coefficients,
            "m1" and "m2" are the thesis's ratios (3.10 and 3.11), and "residual" is minus its reconstruction
            error.
        sparsity: The most atoms in a test's code.
        exemplars: The most atoms for one model. Its recordings are averaged in that many groups.
        condition: Enrol only a model's recordings in this condition, if it has any.
        targets_only: With known targets, code over the enrolled atoms alone (closed-set identification).
        positive: Choose a speaker's atom only if it correlates positively with the residual.
        twin_share: Another atom that takes this share of a model's own code is a duplicate of that voice, and
            is left out of its trials. With 1, none is.
        symmetric: When a trial is scored alone, also code the model over the test, and take the mean.
    """

    takes = Kind.VECTORS

    measure: Measure = "share"
    sparsity: Count = 30
    exemplars: Count = 1
    condition: str = ""
    targets_only: bool = False
    symmetric: bool = True
    positive: bool = True
    twin_share: Proportion = 0.7

    def train(self, job: Job) -> Dictionary:
        model = job.model_of(Dictionary)
        job.reduced("sparsity", self._sparsity(model), "a code may fill a third of the dimensions at most")
        return model

    def enrol(self, model: Dictionary, recordings: Batch[Floats], owners: Indices) -> Atoms:
        if self.exemplars == 1 and is_one_each(owners):
            return Atoms.of(recordings.directions[:, None], model)
        preferred = (recordings.rows.condition == self.condition) | (self.condition == "")
        atoms = np.zeros((owners.max() + 1, self.exemplars, recordings.value.shape[1]), np.float32)
        for own, rows in zip(atoms, members(owners), strict=True):
            vectors = unit(recordings.value[rows[preferred[rows]] if preferred[rows].any() else rows])
            runs = min(self.exemplars, len(vectors))
            own[:runs] = unit(group_means(vectors, np.arange(len(vectors)) * runs // len(vectors)))
        return Atoms.of(atoms, model)

    def score(self, model: Dictionary, prints: Atoms, tests: Batch[Floats], pairs: Pairs) -> Floats:
        # A lone model has no others to be measured against, so it keeps the background.
        closed = self.targets_only and pairs.known_targets and len(prints.atoms) > 1
        key = id(model), self.sparsity, self.positive, self.twin_share, closed
        if key not in prints.dictionaries:
            prints.dictionaries[key] = model, self._dictionary(model, prints, closed)
        dictionary = prints.dictionaries[key][1]
        coded = partial(EnrolledDictionary.score, known_targets=pairs.known_targets, measure=self.measure)
        if closed:
            return coded(dictionary, tests.value, pairs.models, pairs.tests)
        as_models = Atoms.of(tests.directions[:, None], model)
        of_tests = (as_models.correlations[:, 0] * tests.lengths[:, None]).astype(np.float32, copy=False)
        forth = coded(dictionary, tests.value, pairs.models, pairs.tests, correlations=of_tests)
        if not self.symmetric or (pairs.known_targets and len(prints.atoms) > 1):
            return forth
        reverse, (centroids, of_models) = self._dictionary(model, as_models, closed), dictionary.centroids()
        back = coded(
            reverse, centroids, pairs.tests, pairs.models, correlations=of_models, known_targets=False
        )
        return (forth + back) / 2

    def _dictionary(self, model: Dictionary, prints: Atoms, closed: bool) -> EnrolledDictionary:
        background = Dictionary(model.atoms[:0]) if closed else model
        present = np.vecdot(prints.atoms, prints.atoms) > 0
        enrolled, owners = Dictionary(prints.atoms[present]), present.nonzero()[0]
        correlations = prints.correlations[present][:, : len(background)]
        twin_share = 1 if closed else self.twin_share  # with no background, every share is whole
        sparsity = self._sparsity(background)
        return EnrolledDictionary(
            background, enrolled, owners, sparsity, self.positive, twin_share, correlations
        )

    def _sparsity(self, model: Dictionary) -> int:
        return min(self.sparsity, max(model.atoms.shape[1] // 3, 1))


class ClaimedSupport(Scorer[Dictionary], frozen=True, kw_only=True):
    """Score by the test's code on the atoms that the enrolment's code uses, in the dictionary of `uses`.

    Attributes:
        measure: As for the stage `enrolled`.
        sparsity: The most atoms in a code.
    """

    takes = Kind.VECTORS

    measure: Literal["l1", "m1", "m2", "residual"] = "m1"
    sparsity: Count = 50

    def train(self, job: Job) -> Dictionary:
        model = job.model_of(Dictionary)
        job.reduced("sparsity", self._sparsity(model), "a model may claim a quarter of the atoms at most")
        return model

    def enrol(self, model: Dictionary, recordings: Batch[Floats], owners: Indices) -> Mask:
        return (
            omp(model, group_means(unit(recordings.value), owners), sparsity=self._sparsity(model)).dense()
            != 0
        )

    def score(self, model: Dictionary, prints: Mask, tests: Batch[Floats], pairs: Pairs) -> Floats:
        return score_on_support(
            model,
            prints,
            tests.value,
            pairs.models,
            pairs.tests,
            sparsity=self._sparsity(model),
            measure=self.measure,
        )

    def _sparsity(self, model: Dictionary) -> int:
        return min(self.sparsity, max(len(model) // 4, 1))
