"""Intervals rest on the trials' real speakers, or are not given."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from pytest import approx

from voxatom.data.columns import Column
from voxatom.data.scores import Scores, read_scores
from voxatom.data.trials import Trials, read_trials
from voxatom.errors import VoxatomError
from voxatom.report.evaluation import compare_scores
from voxatom.report.speakers import attribute


def key_of(speakers, *, name="{kind}{number}", keep=lambda model, test: True):
    """Each speaker has three models and three tests, numbered together."""
    pairs = [pair for pair in product(range(3 * speakers), repeat=2) if keep(*pair)]
    ids = [
        [name.format(kind=k, number=n, speaker=n // 3) for k, n in zip("mt", p, strict=True)] for p in pairs
    ]
    return Trials.from_pairs(ids, [model // 3 == test // 3 for model, test in pairs]), np.array(pairs) // 3


def one_target_each(model, test):
    return model == test or model // 3 != test // 3


def with_columns(key, **columns):
    return replace(key, columns={name: Column.of(map(str, values)) for name, values in columns.items()})


def test_labels_imply_the_speakers_only_if_they_tell_everyone_apart():
    assert attribute(key_of(6)[0]).speakers.count == 6
    unknown = attribute(key_of(6, keep=one_target_each)[0])
    assert unknown.speakers is None and "--corpus" in unknown.account
    strangers = key_of(8, keep=lambda model, test: model < 18)[0]
    assert attribute(strangers).speakers is None


def test_a_gender_column_tells_apart_those_who_never_meet():
    key, sides = key_of(6, keep=lambda model, test: model // 9 == test // 9)
    assert attribute(key).speakers is None
    assert attribute(with_columns(key, Gender=sides[:, 0] // 3)).speakers.count == 6


def test_columns_and_ids_name_the_speakers_unless_the_labels_contradict_them():
    key, sides = key_of(6, keep=one_target_each)
    assert (
        attribute(with_columns(key, model_speaker_id=sides[:, 0], test_speaker_id=sides[:, 1])).speakers.count
        == 6
    )
    wrong = attribute(with_columns(key, model_speaker_id=sides[:, 0], test_speaker_id=sides[:, 1] + 1))
    assert wrong.speakers is None and "trial 1" in wrong.account
    for name in ("id{speaker}/{kind}{number}.wav", "s{speaker}-{kind}{number}"):
        assert attribute(key_of(6, name=name, keep=one_target_each)[0]).speakers.count == 6


@pytest.mark.parametrize("name", ["{kind}{number}", "s{speaker}_{kind}{number}"])
def test_three_speakers_get_no_interval(rng, name):
    key, _ = key_of(3, name=name, keep=one_target_each)
    found = compare_scores([Scores(key, rng.normal(key.targets))], intervals=True)
    assert found.results[0].intervals() == {}
    assert "no intervals" in found.on_speakers


def test_the_corpus_names_the_speakers(shared):
    folder = shared / "speech/eval"
    key, scores = (
        read_trials(folder / "open.trials.tsv"),
        read_scores(shared / "scores/kaldi-eval-open.txt.gz"),
    )
    lists = {"corpus": folder, "enroll": folder / "open.enroll.tsv"}
    by_corpus, by_ids = (compare_scores([scores], key, intervals=True, **more) for more in (lists, {}))
    assert by_corpus.on_speakers == "The trials have 40 speakers: those in the corpus."
    assert by_corpus.results[0].intervals()["eer"] == approx(by_ids.results[0].intervals()["eer"], rel=0.15)
    with pytest.raises(VoxatomError, match="`enroll=`"):
        compare_scores([scores], key, intervals=True, corpus=folder)


def test_flawless_scores_get_no_interval_of_zero_width():
    key, _ = key_of(6)
    [table] = compare_scores([Scores(key, 20.0 * key.targets - 10)], intervals=True).tables()
    eer = table.figures().rows[0][1][0]
    assert (eer.value, eer.interval, eer.note) == ("0.00", None, "no errors seen")
