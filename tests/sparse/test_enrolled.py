import numpy as np
import pytest
from numpy.linalg import norm

from tests.sparse.slow import directions, fit, slow_omp
from voxatom.errors import VoxatomError
from voxatom.sparse.dictionary import Dictionary
from voxatom.sparse.enrolled import EnrolledDictionary
from voxatom.sparse.measures import MEASURES
from voxatom.sparse.support import score_on_support

OWNERS = np.array([0, 1, 1, 1, 2, 3, 3])


def slow_score(enrolment, test, model, known_targets, measure):
    background = enrolment.background
    present = np.ones(len(OWNERS), bool) if known_targets else model == OWNERS
    atoms = np.vstack([background.atoms, enrolment.enrolled.atoms[present]])
    owner = np.concatenate(
        [[-1] * background.speaker_atoms, [-2] * background.channel_atoms, OWNERS[present]]
    )
    support, coefficients, residual = slow_omp(
        atoms, test, enrolment.sparsity, (owner != -2) & enrolment.positive
    )
    if measure == "share" and model not in owner[support]:
        support.append(np.where(owner == model, atoms @ residual, -np.inf).argmax())
        coefficients, _ = fit(atoms, support, test)
    return slow_measure(
        measure, test, atoms[support], coefficients, owner[support] == model, owner[support] == -2
    )


def slow_measure(measure, test, atoms, coefficients, is_claimed, is_channel):
    claimed, channel = coefficients * is_claimed, coefficients * is_channel
    others = coefficients - claimed - channel
    by_claimed, by_others = (norm(test - (part + channel) @ atoms) for part in (claimed, others))
    return {
        "share": claimed.sum() / np.hypot(claimed.sum(), norm(others)),
        "l1": norm(claimed, 1),
        "m1": norm(claimed, 1) / norm(claimed + others, 1),
        "m2": by_others / by_claimed,
        "residual": -(by_claimed**2),
    }[measure]


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(("known_targets", "few"), [(False, 0), (True, 0), (True, 64)])
@pytest.mark.parametrize("positive", [False, True])
def test_scores_match_a_pursuit_for_each_trial(rng, monkeypatch, positive, known_targets, few, measure):
    monkeypatch.setattr("voxatom.sparse.enrolled._FEW_ATOMS", few)
    background, enrolled = Dictionary(directions(rng, 30, 40), 8), Dictionary(directions(rng, 7, 40))
    enrolment, tests = EnrolledDictionary(background, enrolled, OWNERS, 9, positive), directions(rng, 12, 40)
    rows, models = np.divmod(rng.permutation(48), 4)
    expected = [
        slow_score(enrolment, tests[r], m, known_targets, measure) for m, r in zip(models, rows, strict=True)
    ]
    np.testing.assert_allclose(
        enrolment.score(tests, models, rows, known_targets=known_targets, measure=measure),
        expected,
        atol=1e-5,
    )


@pytest.mark.parametrize("measure", ["m1", "m2"])
def test_scores_on_a_support_match_the_literal_ones(rng, measure):
    dictionary, tests = Dictionary(directions(rng, 30, 40), 8), directions(rng, 5, 40)
    supports = rng.random((3, 30)) < 0.4
    rows, models = np.divmod(rng.permutation(15), 3)
    scores = score_on_support(dictionary, supports, tests, models, rows, sparsity=9, measure=measure)
    for score, model, test in zip(scores, models, tests[rows], strict=True):
        chosen, coefficients, _ = slow_omp(dictionary.atoms, test, 9)
        channel = np.array(chosen) >= 22
        claimed = supports[model, chosen] & ~channel
        assert score == pytest.approx(
            slow_measure(measure, test, dictionary.atoms[chosen], coefficients, claimed, channel), abs=1e-5
        )


@pytest.mark.parametrize("rule", ["l1", "residual"])
def test_closed_set_identification_needs_no_background(rng, rule):
    voices = directions(rng, 4, 200)
    enrolment = EnrolledDictionary(
        Dictionary(np.empty((0, 200))), Dictionary(voices[OWNERS] + directions(rng, 7, 200)), OWNERS, 4
    )
    rows, models = np.divmod(np.arange(16), 4)
    scores = enrolment.score(voices + directions(rng, 4, 200), models, rows, known_targets=True, measure=rule)
    assert scores.reshape(4, 4).argmax(axis=1).tolist() == [0, 1, 2, 3]


def score_one(background, atoms, model, test, *, known_targets=True, twin_share=0.7):
    enrolment = EnrolledDictionary(
        background, Dictionary(np.vstack(atoms)), np.arange(len(atoms)), 12, True, twin_share
    )
    return enrolment.score(test[None], np.array([model]), np.array([0]), known_targets=known_targets)[0]


@pytest.mark.parametrize("spread", [0, 0.7])
def test_one_voice_under_three_names_scores_under_each_as_if_enrolled_once(rng, spread):
    background, voice = Dictionary(directions(rng, 60, 400), 10), directions(rng, 1, 400)
    names, known_targets = voice + spread * directions(rng, 3, 400), directions(rng, 5, 400)
    test = (voice + 0.7 * directions(rng, 1, 400))[0]
    for model, name in enumerate(names):
        score = score_one(background, [*names, *known_targets], model, test)
        assert score == pytest.approx(score_one(background, [name, *known_targets], 0, test), abs=1e-5)
        assert score > 0.9
    assert score_one(background, [*names, *known_targets], 2, test, twin_share=1) < 0.8


@pytest.mark.parametrize("known_targets", [False, True])
def test_a_voice_that_is_also_in_the_background_still_verifies(rng, known_targets):
    background = Dictionary(directions(rng, 60, 400), 10)
    enrolled, test = background.atoms[3] + 0.7 * directions(rng, 2, 400)
    assert score_one(background, [enrolled], 0, test, known_targets=known_targets) > 0.95
    assert score_one(background, [enrolled], 0, test, known_targets=known_targets, twin_share=1) < 0.3


def test_trials_outside_the_models_or_tests_are_refused(rng):
    enrolment = EnrolledDictionary(
        Dictionary(directions(rng, 9, 8)), Dictionary(directions(rng, 7, 8)), OWNERS, 2
    )
    for model, row in (4, 0), (-1, 0), (0, 2):
        with pytest.raises(VoxatomError, match="Each trial"):
            enrolment.score(directions(rng, 2, 8), np.array([model]), np.array([row]), known_targets=False)
