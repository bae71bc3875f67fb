"""The compiled loop that scores trials against enrolled atoms."""

import numpy as np

from voxatom.arrays import Floats, Indices, Mask
from voxatom.errors import VoxatomError
from voxatom.jit import kernel
from voxatom.sparse.measures import CHANNEL, CLAIMED, OTHER, SHARE, judge
from voxatom.sparse.pursuit import DEPENDENT, NO_STEPS, OPEN, SHUT, new_basis, pursue, solve


def check_trials(models: Indices, model_count: int, rows: Indices, test_count: int) -> Indices:
    """Refuse numbers that a compiled loop would follow out of bounds. Gives the order that sorts by test."""
    if (
        len(models) != len(rows)
        or ((models < 0) | (models >= model_count) | (rows < 0) | (rows >= test_count)).any()
    ):
        raise VoxatomError("Each trial needs the number of an enrolled model and of a test.")
    return np.argsort(rows, kind="stable")


@kernel
def score_trials(
    gram: Floats,
    appended: Floats,
    duplicates: Mask,
    speaker_gate: int,
    starts: Indices,
    channel: tuple[int, int],
    correlations: Floats,
    claims: Floats,
    energies: Floats,
    models: Indices,
    rows: Indices,
    sparsity: int,
    measure: int,
) -> Floats:
    """Each test is pursued once over the shared atoms. Only a trial that would leave that path gets its own.

    The trials come sorted by test. `claims` runs through their appended atoms' correlations with the test.
    If there are none, the appended atoms are shared too, and `correlations` covers them.
    """
    size, width = correlations.shape[1], appended.shape[1]
    # Path 0 is the test's and path 1 the trial's. Each has room for a step beyond the sparsity.
    bases = new_basis(2 * sparsity + 2, width).reshape(2, sparsity + 1, -1)
    supports = np.zeros((2, sparsity + 1), np.int32)
    projections = np.zeros((2, sparsity + 1), np.float32)
    residuals = np.zeros((2, width), np.float32)
    lengths = np.zeros(2, np.int64)
    gates = np.empty(width, np.int32)
    coefficients = np.empty(sparsity + 1, np.float32)
    roles = np.empty(sparsity + 1, np.int32)
    scores = np.empty(len(models))
    claim = 0
    for trial in range(len(models)):
        model, row = models[trial], rows[trial]
        own = appended[starts[model] : starts[model + 1] if len(claims) else 0]
        first = size if len(own) else channel[1] + starts[model]
        last = first + starts[model + 1] - starts[model]
        own_claims = claims[claim : claim + len(own)]
        claim += len(own)
        path = 0
        for path in range(2):
            if path == 0 and trial > 0 and row == rows[trial - 1]:
                continue
            if path == 1 and _stays(
                bases[0],
                supports[0, : lengths[0]],
                projections[0],
                residuals[0],
                sparsity,
                own,
                own_claims,
                duplicates[model],
            ):
                path = 0
                break
            for atom in range(size):
                residuals[path, atom] = correlations[row, atom]
                gates[atom] = SHUT if path == 1 and duplicates[model, atom] else speaker_gate
            gates[channel[0] : channel[1]] = OPEN
            gates[size:] = SHUT
            for atom in range(len(own) * path):
                residuals[path, size + atom], gates[size + atom] = own_claims[atom], speaker_gate
            lengths[path] = pursue(
                gram,
                own[: len(own) * path] if len(claims) else appended,
                residuals[path],
                gates,
                np.float64(energies[row]),
                -np.inf,
                bases[path, :sparsity],
                supports[path],
                projections[path],
                NO_STEPS,
            )
        basis, support, steps = bases[path], supports[path], lengths[path]
        if measure == SHARE:
            steps = _admit(basis, support, projections[path], residuals[path], steps, first, last)
        residual = np.float64(energies[row])
        for t in range(steps):
            residual -= projections[path, t] ** 2
            roles[t] = CHANNEL if channel[0] <= support[t] < channel[1] else OTHER
            if first <= support[t] < last:
                roles[t] = CLAIMED
        solve(basis, support, projections[path], steps, coefficients)
        scores[trial] = judge(measure, roles[:steps], coefficients, basis, support, residual)
    return scores


@kernel
def _stays(
    basis: Floats,
    support: Indices,
    projections: Floats,
    correlations: Floats,
    sparsity: int,
    own: Floats,
    claims: Floats,
    duplicates: Mask,
) -> bool:
    """Whether the test's path meets no duplicate, and no appended atom overtakes it.

    Fills in their columns.
    """
    for atom in support:
        if duplicates[atom]:
            return False
    if len(own) and len(support) < sparsity:
        return False
    for atom in range(len(own)):
        column, correlation = len(duplicates) + atom, claims[atom]
        for t in range(len(support)):
            chosen = support[t]
            if abs(correlation) > abs(projections[t] * basis[t, chosen]):
                return False
            product = own[atom, chosen]
            for earlier in range(t):
                product -= basis[earlier, chosen] * basis[earlier, column]
            basis[t, column] = product / basis[t, chosen]
            correlation -= projections[t] * basis[t, column]
        correlations[column] = correlation
    return True


@kernel
def _admit(
    basis: Floats,
    support: Indices,
    projections: Floats,
    correlations: Floats,
    steps: int,
    first: int,
    last: int,
) -> int:
    """Unless one of the atoms first..last is chosen, add the nearest to the residual. Returns the steps."""
    for t in range(steps):
        if first <= support[t] < last:
            return steps
    atom, outside = first, 1.0
    for other in range(first, last):
        if correlations[other] > correlations[atom]:
            atom = other
    for t in range(steps):
        outside -= basis[t, atom] ** 2
    if outside <= DEPENDENT:
        return steps
    support[steps], basis[steps, atom] = atom, np.sqrt(outside)
    projections[steps] = correlations[atom] / basis[steps, atom]
    return steps + 1
