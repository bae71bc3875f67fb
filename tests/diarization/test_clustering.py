"""The mathematics, on planted voices."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxatom.arrays import unit
from voxatom.diarization import assignment
from voxatom.diarization.clustering import cluster, linked, with_fewer, with_more
from voxatom.diarization.criteria import Clusters, Criteria
from voxatom.diarization.evidence import Windows, screen_evidence
from voxatom.diarization.projection import PROJECTED
from voxatom.diarization.second_voice import certainty, counted_voices, find_voices, suspicion
from voxatom.diarization.segmenter import DIMENSIONS
from voxatom.diarization.turns import turns
from voxatom.diarization.windows import embed_windows, mean_windows
from voxatom.tasks.segmentation import built_in_criteria, built_in_network

# Two clusters are distinct if their cosine is under 0.4.
CRITERIA = Criteria(
    *[None] * 3,
    weights=np.array([1, 0, 0, 0, 0, 0, 0.5]),
    switching=1,
    apart=0,
    stopping=np.array([1, *[0] * 18, 0.5, 0]),
    screening=np.array([1, *[0] * 6, 0.5]),
    suspect=0,
    likely=0,
    certainty=np.array([1, *[0] * 18, 0.5]),
)


def planted(order, rng, windows=30):
    voices = np.repeat(order, windows)
    return unit(16 * np.eye(PROJECTED)[voices] + rng.standard_normal((len(voices), PROJECTED))).astype(
        np.float32
    ), voices


def as_windows(points):
    return Windows(np.hstack([points, points]), points, points, np.ones(len(points)))


def is_same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@pytest.mark.parametrize(("count", "length"), [(1, 4), (2, 4), (5, 20), (12, 120)])
def test_planted_voices_are_found_in_one_section_or_many(count, length, rng):
    points, voices = planted(np.append(np.arange(count), rng.integers(count, size=length - count)), rng)
    assert is_same_partition(cluster(as_windows(points), CRITERIA), voices)


def test_a_count_can_be_lowered_and_raised(rng):
    points, voices = planted([0, 1, 2, 0, 1, 2], rng)
    points = as_windows(points).points
    fewer = with_fewer(points, voices, CRITERIA)
    assert fewer.max() == 1 and is_same_partition(with_more(points, fewer, CRITERIA), voices)


@given(st.integers(0, 1000), st.floats(0, 2))
def test_viterbi_finds_the_cheapest_path(seed, switching):
    costs, path = np.random.default_rng(seed).random((5, 3)), np.empty(5, np.int64)
    assignment._viterbi(costs.copy(), switching, path)

    def total(path):
        return costs[range(5), path].sum() + switching * np.count_nonzero(np.diff(path))

    assert total(path) == pytest.approx(min(map(total, product(range(3), repeat=5))))


def test_the_screen_parts_two_voices_from_one_and_survives_identical_windows(rng):
    two, one = (suspicion(planted(order, rng)[0], CRITERIA) for order in ([0, 0, 0, 1], [0] * 4))
    assert two > 0 > one
    assert np.isfinite(suspicion(unit(np.ones((40, DIMENSIONS), np.float32)), built_in_criteria()))


def test_halves_are_voices_though_sounds_scatter_the_windows_more(rng):
    voices = np.repeat([0, 1, 0], 40)
    points = rng.normal(0, 0.3, (120, 8)) + np.outer(voices, np.eye(8)[0])
    points[:, 1] += np.resize([0.7, -0.7], 120)
    assert is_same_partition(assignment.halves(points), voices)
    assert not is_same_partition(assignment.split(points), voices)


def test_evidence_is_what_its_definition_says_whichever_cluster_comes_first(rng):
    points, labels = unit(rng.normal(0.3, 1, (40, PROJECTED))), np.repeat([0, 1, 0], [9, 11, 20])
    both = points[labels == 0], points[labels == 1]
    expected = (
        1 - unit(both[0].sum(axis=0)) @ unit(both[1].sum(axis=0)),
        sum(own.var(axis=0).sum() * len(own) for own in both) / 40,
        sum(
            len(own) * np.square(own[: len(own) // 2].mean(0) - own[len(own) // 2 :].mean(0)).sum()
            for own in both
        )
        / 40
        + 0.01,
        np.square(points[5:] - points[:-5]).sum(axis=1).mean() / 2,
    )
    np.testing.assert_allclose(np.exp(screen_evidence(points, labels)[[0, 1, 2, 3, 6]]), [*expected, 2])
    windows = replace(as_windows(points), energies=rng.random(40))
    np.testing.assert_allclose(windows.evidence(labels, 0, 1), windows.evidence(labels, 1, 0))


@pytest.mark.parametrize("order", [[0, 0], [0, 1]])
def test_a_recording_that_is_refused_has_several_voices_though_merging_never_stops(order, rng):
    windows, criteria = as_windows(planted(order, rng)[0]), replace(CRITERIA, stopping=np.zeros(21))
    labels = find_voices(windows, criteria)
    assert labels.max() == (certainty(windows, labels, criteria) > 0) == max(order)


def test_contrasts_take_each_embedding_by_itself(rng):
    parts, labels = [unit(rng.normal(0.2, 1, (30, size))) for size in (PROJECTED, 7)], np.arange(30) % 3
    expected = []
    for first, second in ((part[labels == 0], part[labels == 2]) for part in parts):
        deviations = np.vstack([first - first.mean(axis=0), second - second.mean(axis=0)])
        expected += [1 - unit(first.sum(axis=0)) @ unit(second.sum(axis=0)), np.square(deviations).sum() / 20]
    np.testing.assert_allclose(np.exp(Clusters.of(np.hstack(parts), labels).contrasts()[0, 2, :4]), expected)


@pytest.mark.parametrize(
    ("fewest", "most", "groups"),
    [(1, 4, [[0, 2], [1], [3]]), (4, 4, [[0], [1], [2], [3]]), (1, 1, [[0, 2, 1], [3]])],
)
def test_voices_are_linked_on_average_evidence_and_never_across_channels(fewest, most, groups):
    odds = np.full((4, 4), np.inf)
    odds[:3, :3] = [[0, 3, -5], [3, 0, -1], [-5, -1, 0]]
    assert linked(odds, np.ones(4), fewest, most) == groups


@pytest.mark.parametrize(("place", "length", "counts"), [(0, 8, False), (0, 3, True), (3, 8, True)])
def test_only_a_short_opening_before_long_speech_is_an_announcement(place, length, counts):
    assert (1 in counted_voices(np.repeat(np.eye(length, dtype=int)[place], 10))) == counts


def test_a_change_moves_to_a_pause_and_a_long_pause_ends_a_turn():
    times = np.concatenate([np.arange(0, 50), np.arange(60, 100), np.arange(125, 150)]) / 25
    voices = (np.arange(len(times)) >= 45).astype(int)
    np.testing.assert_allclose(turns(times, voices), [(0, 2, 0), (2.4, 4, 1), (5, 6, 1)])


@given(st.lists(st.tuples(st.sampled_from([1, 1, 4, 23]), st.integers(0, 2)), min_size=1, max_size=40))
def test_turns_never_overlap(hops):
    steps = np.concatenate([[pause, *[1] * 4] for pause, _ in hops])
    found = turns(np.cumsum(steps) / 25, np.repeat([voice for _, voice in hops], 5))
    assert all(one[0] < one[1] <= other[0] + 1e-9 for one, other in pairwise(found))


def test_a_window_is_the_pooling_of_its_own_steps(rng):
    network, frames = built_in_network().model, rng.standard_normal((213, 64)).astype(np.float32)
    features, weights = network.steps(frames)
    windows = embed_windows(network, features, weights)
    assert len(windows) == 11
    for window, first, last in (0, 0, 3), (4, 2, 7), (10, 8, 11):
        vector = network.pool(features[5 * first : 5 * last], weights[5 * first : 5 * last])
        np.testing.assert_allclose(windows[window], vector, atol=1e-3 * np.linalg.norm(vector))
        mean = unit(features[5 * first : 5 * last].sum(axis=0))
        np.testing.assert_allclose(mean_windows(features)[window], mean, atol=1e-5)


def test_the_criteria_were_fitted_to_the_built_in_network():
    signature = built_in_network().model.output.bias
    assert np.array_equal(built_in_criteria().signature, signature), "run `python -m recipes.diarization`"
