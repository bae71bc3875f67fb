from itertools import product

import numpy as np
import polars as pl
import pytest
from pytest import approx

from voxatom.errors import VoxatomError
from voxatom.report.evaluation import compare_scores, evaluate

CELLS = ["num_enroll_segs", "phone_num_match", "gender", "source_type"]


@pytest.fixture
def trials(rng):
    """Simulated scores in the layout of SRE 2018, in partitions of unequal size and difficulty."""
    rows = []
    for *cell, target in product("13", "YN", ("male", "female"), ("pstn", "voip", "afv"), (True, False)):
        for score in rng.normal(rng.uniform(2, 7) if target else rng.uniform(-2, 3), 2, rng.integers(20, 60)):
            source, label = "vast" if "afv" in cell else "cmn2", "target" if target else "nontarget"
            rows.append((f"m{len(rows) % 40}", f"s{len(rows)}", label, *cell, source, score))
    return pl.DataFrame(
        rows, ["modelid", "segmentid", "targettype", *CELLS, "data_source", "LLR"], orient="row"
    )


@pytest.fixture
def saved(tmp_path):
    def saved(trials):
        trials.write_csv(tmp_path / "nist.tsv", separator="\t")
        return tmp_path / "nist.tsv"

    return saved


def literal(trials, source):
    """The least and the actual cost of one source, with each rate a plain mean over its partitions."""
    trials = trials.filter(data_source=source)
    if source == "cmn2":
        trials = trials.filter((pl.col("phone_num_match") == "N") | (pl.col("targettype") == "target"))
    priors = np.array([0.01, 0.005] if source == "cmn2" else [0.05])
    odds = (1 - priors) / priors
    thresholds = np.r_[np.log(odds), trials["LLR"], np.inf]

    def accepted(label):
        cells = trials.filter(targettype=label).partition_by(CELLS if source == "cmn2" else "data_source")
        return np.mean([(cell["LLR"].to_numpy()[:, None] >= thresholds).mean(0) for cell in cells], axis=0)

    costs = 1 - accepted("target") + odds[:, None] * accepted("nontarget")
    return np.array([costs.min(axis=1).mean(), costs.diagonal().mean()])


def test_sre18_judges_its_sources_apart_and_sre19_is_its_telephone_part(trials, saved):
    def figures(trials, cost):
        metrics = evaluate(saved(trials), cost=cost)
        return [metrics.min_dcf, metrics.act_dcf]

    calls, videos = literal(trials, "cmn2"), literal(trials, "vast")
    assert figures(trials, "sre18") == approx((calls + videos) / 2)
    assert figures(trials.filter(data_source="vast"), "sre18") == approx(videos)
    assert figures(trials.filter(data_source="cmn2"), "SRE 2019") == approx(calls)


def test_splits_and_intervals_follow_the_rule(trials, saved):
    number = pl.int_range(pl.len())
    trials = trials.with_columns(
        model_speaker_id=number % 40, test_speaker_id=(number + (pl.col("targettype") != "target")) % 40
    )
    found = compare_scores([saved(trials)], cost="sre18", by=["data_source"], intervals=True)
    for source, (result,) in found.groups["data_source"].items():
        assert result.metrics.act_dcf == approx(literal(trials, source)[1])
    low, high = found.results[0].intervals()["act_dcf"]
    assert low < found.results[0].metrics.act_dcf < high


def test_the_shared_case(shared):
    files = shared / "cases/sre18/scores.tsv.gz", shared / "cases/sre18/key.tsv.gz"
    assert evaluate(*files, cost="sre18").act_dcf == approx(0.605, abs=5e-4)


@pytest.mark.parametrize(
    ("cost", "dropped", "message"),
    [
        ("sre19", [], 'data_source is not "cmn2"'),
        ("sre18", ["data_source"], "data_source is not"),
        ("sre18", ["gender"], "lacks the columns .*: gender"),
        ("sre16", [], "lacks the columns .*: language"),
        ("sre21", [], "same telephone number"),
        ("sre24", ["phone_num_match"], "three segments"),
    ],
)
def test_a_key_whose_rule_is_not_implemented_is_refused(cost, dropped, message, trials, saved):
    trials = trials.drop(dropped).with_columns(source_type_match=pl.lit("Y"), language_match=pl.lit("Y"))
    with pytest.raises(VoxatomError, match=message):
        evaluate(saved(trials), cost=cost)


def test_the_key_of_2016_is_not_pooled_in_silence(trials, saved):
    key = trials.select("modelid", "targettype", "LLR", segment="segmentid", side=pl.lit("a"))
    with pytest.raises(VoxatomError, match=r"lacks the columns .*: gender, num_enroll_segs"):
        evaluate(saved(key), cost="sre16")


def test_same_source_trials_of_an_audio_visual_key_are_refused(trials, tmp_path):
    matches = pl.col("phone_num_match")
    key = trials.select(
        "modelid",
        "segmentid",
        "targettype",
        "gender",
        "LLR",
        source_type_match=matches,
        language_match=matches,
    )
    key.write_csv(path := tmp_path / "sre24_audio-visual_eval_trial_key.tsv", separator="\t")
    with pytest.raises(VoxatomError, match="audio-visual trials"):
        evaluate(path, cost="sre24")
    key.filter(source_type_match="N").write_csv(path, separator="\t")
    assert evaluate(path, cost="sre24").targets == len(key.filter(source_type_match="N", targettype="target"))
