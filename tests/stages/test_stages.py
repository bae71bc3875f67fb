"""Stages against their definitions, on vectors that can be worked out on paper."""

import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import voxatom
from voxatom import stages
from voxatom.arrays import Statistics, unit
from voxatom.stages.back_ends.cosine import Cosine
from voxatom.stages.back_ends.normalisation import Cohort, Normalise
from voxatom.stages.back_ends.routing import Route
from voxatom.stages.embeddings.compensation import CommonNap, Whiten
from voxatom.stages.embeddings.gmm import Scaling, Supervector
from voxatom.stages.front_end.audio import Audio
from voxatom.systems.recordings import Recordings
from voxatom.systems.rows import Rows
from voxatom.systems.stage import Node, Pairs
from voxatom.systems.values import Batch, pack

DOCS = Path(__file__).parents[2] / "docs"


def batch(vectors, **labels):
    return Batch(Rows.of(len(vectors), seconds=1.0, **labels), np.asarray(vectors, np.float32))


def cosine_of(leaf, model=None, **settings):
    return Node(f"{leaf} cosine", Cosine(**settings), (Node(leaf, Whiten()),), model=model)


def table(scorer, enrolments, owners, tests):
    shape = max(owners) + 1, len(scorer.rows(tests))
    return scorer.score(scorer.enrol(enrolments, np.array(owners)), tests, Pairs.every(*shape)).reshape(shape)


@pytest.mark.parametrize(("weight", "own"), [(1, 1), (0.7, 0.7 / np.hypot(0.7, 0.3))])
def test_a_test_meets_the_model_of_its_condition_or_else_falls_back(weight, own):
    scorer = cosine_of("v", ("phone", "mic"), conditioned=True, own_weight=weight)
    enrolments = batch([[1, 0], [0, 1], [0, 1]], condition=["phone", "mic", "phone"])
    tests = batch([[1, 0], [0, 1], [0, 1]], condition=["phone", "mic", "unheard of"])
    scores = table(scorer, {"v": enrolments}, [0, 0, 1], {"v": tests})
    assert_allclose(scores, [[own, own, 0.5**0.5], [0, 1, 1]], atol=1e-6)


def test_a_trial_goes_to_the_system_of_the_models_gender_or_else_the_pooled_one():
    route = Node("route", Route(), tuple(map(cosine_of, ("f", "m", "pooled"))))
    enrolments = dict.fromkeys(("f", "m", "pooled"), batch([[1, 0]] * 3, gender=["m", "", "f"]))
    tests = {"f": batch([[1, 0]]), "m": batch([[0, 1]]), "pooled": batch([[-1, 0]])}
    assert_allclose(table(route, enrolments, [0, 1, 2], tests).ravel(), [0, -1, 1], atol=1e-6)


@pytest.mark.parametrize("top", [0, 8])
@pytest.mark.parametrize("method", ["z", "t", "zt", "s"])
def test_normalised_scores_follow_their_definitions(rng, method, top):
    models, tests, cohort = (unit(rng.standard_normal((count, 6))) for count in (3, 4, 20))

    def standard(score, impostors):
        impostors = np.sort(impostors)[-top:]
        return (score - impostors.mean()) / impostors.std()

    def literal(model, test):
        z, t = standard(model @ test, cohort @ model), standard(model @ test, cohort @ test)
        of_cohort = [standard(c @ test, np.delete(cohort, n, axis=0) @ c) for n, c in enumerate(cohort)]
        return {"z": z, "t": t, "zt": standard(z, of_cohort), "s": (z + t) / 2}[method]

    stage = Normalise(method=method, top=top)
    node = Node("normalise", stage, (cosine_of("v"),), model=Cohort([pack(batch(cohort))]))
    scores = table(node, {"v": batch(models)}, [0, 1, 2], {"v": batch(tests)})
    assert_allclose(scores, [[literal(model, test) for test in tests] for model in models], atol=1e-3)


def test_a_session_is_redistributed_into_segments_of_about_equal_length(tmp_path, rng):
    for name, seconds in {"1/a": 1, "1/b": 1, "1/c": 2, "1/d": 13, "2/a": 2}.items():
        path = tmp_path / "anna" / f"{name}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, 0.1 * rng.standard_normal(16000 * seconds), 16000)
    audio = Audio(segment_seconds=4)
    (block,) = audio.training(Recordings(voxatom.read_corpus(tmp_path).utterances)).blocks
    seconds = {}
    for piece, row in audio.read(block):
        key = row, piece.rows.session[0]
        seconds[key] = seconds.get(key, 0) + len(piece.value[0].samples) / 16000
    assert seconds == {(0, "1"): 4, (1, "1"): 4, (2, "1"): 4, (3, "1"): 5, (4, "2"): 2}


def test_the_documented_stage_works_once_it_is_registered(
    small_system, tiny_corpus, tiny_dev, tmp_path, monkeypatch
):
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / "stages.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "centring.py").write_text(code)
    monkeypatch.setattr(stages, "__path__", [*stages.__path__, str(tmp_path)])
    monkeypatch.setitem(stages.STAGES, "centre", "centring.Centre")
    system = tmp_path / "system.toml"
    system.write_text(small_system.read_text().replace("[cosine]", "[centre]\n[cosine]"))
    voxatom.train(tiny_corpus, system, dev=tiny_dev, out=tmp_path / "model", jobs=1)
    clips = sorted(tiny_corpus.rglob("*.wav"))
    assert_allclose(
        voxatom.load(tmp_path / "model").extract(clips)["centre"].value.mean(axis=0), 0, atol=1e-3
    )


def test_common_nap_removes_what_all_voices_share_and_what_channels_add():
    means = np.array([[1, 0, 0, 0], [1, 2, 0, 0], [1, -1, 0, 0]], np.float32)
    projection = CommonNap(rank=2)._learn(means, np.zeros(3))
    assert_allclose(projection(np.array([[5, 6, 7, 8]], np.float32)), [[0, 0, 7, 8]], atol=1e-5)


def test_evenness_keeps_each_gaussians_direction_and_stops_one_from_dominating(rng):
    sums = rng.standard_normal((2, 16, 3), np.float32)
    sums[0, 0] *= 10
    sums[1] = 0
    statistics = Statistics(np.ones((2, 16), np.float32), sums)
    scaling = Scaling(np.ones((16, 3), np.float32), np.zeros(48, np.float32))
    plain, even = (Supervector(evenness=e).apply(scaling, statistics).reshape(2, 16, 3) for e in (0, 1))
    assert_allclose(unit(even[0]), unit(plain[0]), atol=1e-5)
    assert np.square(even[0, 0]).sum() < np.square(plain[0, 0]).sum() / 2
    assert not even[1].any()
