"""Verification with enrolled voices as atoms, appended to a dictionary with no retraining."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from voxatom.arrays import Floats, Indices, Mask, group_means, unit
from voxatom.errors import LimitError, VoxatomError
from voxatom.scoring.pairs import pair_dots
from voxatom.sparse.dictionary import Dictionary
from voxatom.sparse.measures import MEASURES, Measure
from voxatom.sparse.omp import omp_from_gram, usable_sparsity
from voxatom.sparse.pursuit import OPEN, POSITIVE
from voxatom.sparse.trials import check_trials, score_trials

MAX_KNOWN_TARGET_ATOMS = 20_000
"""Known targets need the Gram matrix of all their atoms, which takes 1.6 GB at this size."""

_DUPLICATE_CANDIDATES = 12
_FEW_ATOMS = 64  # known targets that are not worth a copy of the background's Gram matrix


@dataclass(frozen=True)
class EnrolledDictionary:
    """Enrolled models beside a background of speaker and channel atoms. Keep it: it caches inner products.

    Two atoms of one voice would split a coefficient, and neither claim would pass. So a duplicate of the
    claimed model, whether enrolled or in the background, is left out of that trial, which then scores as if
    the voice had been enrolled once. Duplicates are found by their share of the code, since cosines grow
    with the length of speech.

    Attributes:
        enrolled: The models' atoms: a centroid for each, or several examples.
        owners: The model of each enrolled atom, ascending from 0 with none missing.
        positive: Choose a speaker's atom only for its likeness to the test, and never for its unlikeness.
        twin_share: The share of a model's own code from which another voice is a duplicate, or 1 for never.
        correlations: Of the enrolled atoms with the background, if they are known already.
    """

    background: Dictionary
    enrolled: Dictionary
    owners: Indices
    sparsity: int
    positive: bool = False
    twin_share: float = 1.0
    correlations: Floats | None = None

    def __post_init__(self) -> None:
        steps = set((self.owners[1:] - self.owners[:-1]).tolist())
        if not 0 < len(self.owners) == len(self.enrolled) or self.owners[0] != 0 or steps - {0, 1}:
            raise VoxatomError("Each enrolled atom needs an owner, numbered 0, 1, 2... in the atoms' order.")

    def score(
        self,
        tests: Floats,
        models: Indices,
        rows: Indices,
        *,
        known_targets: bool,
        measure: Measure = "share",
        correlations: Floats | None = None,
    ) -> Floats:
        """Score each trial (models[i], tests[rows[i]]). No score depends on another test.

        A claimed model that the pursuit passes over would score exactly zero, as most impostors are. For
        the share, its nearest atom is then taken as one more step, which ranks those trials too.

        Args:
            known_targets: Code each test over all enrolled models, and not the claimed one alone.
            correlations: Of the tests with the background, if they are known already.
        """
        if known_targets and len(self.enrolled) > MAX_KNOWN_TARGET_ATOMS:
            raise LimitError(
                f"{len(self.enrolled):,} enrolled atoms are too many to score as known targets: the limit is "
                f"{MAX_KNOWN_TARGET_ATOMS:,}. Score each trial alone."
            )
        order = check_trials(models, len(self._starts) - 1, rows, len(tests))
        models, rows = models[order].astype(np.int64), rows[order].astype(np.int64)
        tests = tests.astype(np.float32, copy=False)
        claims = None
        if correlations is None:
            correlations = self.background.correlate(tests)
        if known_targets:
            correlations = np.hstack([correlations, self.enrolled.correlate(tests)])
        else:
            claims = pair_dots(self.enrolled.atoms, tests, *self._claimed_atoms(models, rows))
        scores = np.empty(len(order))
        scores[order] = self._pursue(correlations, claims, np.vecdot(tests, tests), models, rows, measure)
        return scores

    def centroids(self) -> tuple[Floats, Floats]:
        """Each model's mean atom at unit length, and its correlations with the background."""
        means = self._by_model(self.enrolled.atoms)
        lengths = np.sqrt(np.vecdot(means, means))[:, None] + 1e-30
        return means / lengths, self._centroid_correlations / lengths

    def _by_model(self, rows: Floats) -> Floats:
        """The mean of each model's atoms' rows."""
        return rows if len(self._sizes) == len(self.owners) else group_means(rows, self.owners)

    def _claimed_atoms(self, models: Indices, rows: Indices) -> tuple[Indices, Indices]:
        """Each trial's enrolled atoms, one trial after another, and the test of each."""
        if len(self._sizes) == len(self.owners):
            return models, rows
        sizes = self._sizes[models]
        atoms = np.arange(sizes.sum()) + np.repeat(self._starts[models] + sizes - np.cumsum(sizes), sizes)
        return atoms, np.repeat(rows, sizes)

    def _pursue(
        self,
        correlations: Floats,
        claims: Floats | None,
        energies: Floats,
        models: Indices,
        rows: Indices,
        measure: Measure,
    ) -> Floats:
        """Score trials in the order of their tests. With no `claims`, the correlations cover all models."""
        if claims is None:
            (gram, appended, duplicates), claims = self._with_known_targets, np.empty(0, np.float32)
        else:
            gram, appended, duplicates = self.background.gram, self._appended, self._background_duplicates
        return score_trials(
            gram,
            appended,
            duplicates,
            POSITIVE if self.positive else OPEN,
            self._starts,
            (self.background.speaker_atoms, len(self.background)),
            correlations,
            claims,
            energies,
            models,
            rows,
            usable_sparsity(self.sparsity, appended.shape[1]),
            MEASURES.index(measure),
        )

    @cached_property
    def _sizes(self) -> Indices:
        return np.bincount(self.owners)

    @cached_property
    def _starts(self) -> Indices:
        return self.owners.searchsorted(np.arange(len(self._sizes) + 1))

    @cached_property
    def _appended(self) -> Floats:
        """Each enrolled atom's Gram row over [background | its own model]."""
        size, atoms = len(self.background), self.enrolled.atoms
        appended = np.zeros((len(atoms), size + self._sizes.max()), np.float32)
        appended[:, :size] = (
            self.background.correlate(atoms) if self.correlations is None else self.correlations
        )
        for start, stop in pairwise(self._starts):
            appended[start:stop, size : size + stop - start] = atoms[start:stop] @ atoms[start:stop].T
        return appended

    @cached_property
    def _centroid_correlations(self) -> Floats:
        return np.ascontiguousarray(self._by_model(self._appended[:, : len(self.background)]))

    @cached_property
    def _background_duplicates(self) -> Mask:
        """Which background atoms are each model's duplicates, shape (m, k)."""
        size, speakers = len(self.background), self.background.speaker_atoms
        duplicates = np.zeros((len(self._starts) - 1, size), bool)
        if self.twin_share < 1:
            gram = self.background.gram
            codes = omp_from_gram(gram, self._centroid_correlations, sparsity=self.sparsity).dense()
            duplicates[:, :speakers] = np.abs(unit(codes[:, :speakers])) >= self.twin_share
        return duplicates

    @cached_property
    def _with_known_targets(self) -> tuple[Floats, Floats, Mask]:
        """The Gram matrix of [background | enrolled], any rows that it lacks, and each model's duplicates."""
        size, atoms = len(self.background), self.enrolled.atoms
        if len(atoms) <= _FEW_ATOMS:
            gram, appended = self.background.gram, np.hstack([self._appended[:, :size], atoms @ atoms.T])
            cosines = appended[:, size:]
        else:
            gram = self._whole_gram()
            appended, cosines = gram[:0], gram[size:, size:]
        duplicates = self._background_duplicates, self._duplicate_models(cosines)[:, self.owners]
        return gram, appended, np.hstack(duplicates)

    def _whole_gram(self) -> Floats:
        size, atoms = len(self.background), self.enrolled.atoms
        gram = np.empty((size + len(atoms),) * 2, np.float32)
        gram[:size, :size] = self.background.gram
        gram[size:, :size] = self._appended[:, :size]
        gram[:size, size:] = gram[size:, :size].T
        np.matmul(atoms, atoms.T, out=gram[size:, size:])
        return gram

    def _duplicate_models(self, cosines: Floats) -> Mask:
        """Two models are duplicates if either's centroid, as a test, passes for the other. Shape (m, m)."""
        count = len(self._starts) - 1
        duplicates = np.zeros((count, count), bool)
        if self.twin_share < 1:
            to_atoms = self._by_model(cosines)  # of each model's centroid
            closeness = self._by_model(to_atoms.T)
            nearest = np.array(
                [np.argsort(-row, kind="stable")[: 1 + _DUPLICATE_CANDIDATES] for row in closeness]
            )
            rows, places = np.nonzero(nearest != np.arange(count)[:, None])
            models, rows = nearest[rows, places], np.ascontiguousarray(rows)
            claims, energies = to_atoms.T[self._claimed_atoms(models, rows)], closeness.diagonal().copy()
            shares = self._pursue(self._centroid_correlations, claims, energies, models, rows, "share")
            duplicates[models, rows] = shares >= self.twin_share
        return duplicates | duplicates.T
