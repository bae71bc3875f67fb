"""Error rates on real voices. The bounds leave room for rounding on other machines, and no more."""

import numpy as np
import polars as pl
import pytest

import voxatom
from recipes.card.__main__ import THRESHOLD
from recipes.card.channels import ARTEFACTS, RATE, SURROUNDINGS
from voxatom.audio.decode import read
from voxatom.systems.stage import Pairs

CHANNELS = {"clean": lambda samples, _: samples} | SURROUNDINGS | ARTEFACTS


def table(path):
    return pl.read_csv(path, separator="\t", infer_schema=False)


def sliced(folder, each_session, path):
    rows = table(folder / "utterances.tsv").with_columns(path=f"{folder}/" + pl.col("path"))
    rows = rows.filter(pl.col("speaker").str.starts_with("ls"))
    rows.group_by("speaker", "session", maintain_order=True).head(each_session).write_csv(
        path, separator="\t"
    )
    return path


@pytest.fixture(scope="module")
def dev(shared, tmp_path_factory):
    """Two recordings of each development session, and the cross-session, same-gender pairs among them."""
    path = sliced(shared / "speech/dev", 2, tmp_path_factory.mktemp("slice") / "dev.tsv")
    rows = table(path)
    speaker, session, gender = (rows[name].to_numpy() for name in ("speaker", "session", "gender"))
    same = speaker[:, None] == speaker
    wanted = (gender[:, None] == gender) & ~(same & (session[:, None] == session))
    first, second = np.nonzero(np.triu(wanted, 1))
    return path, first, second, same[first, second]


@pytest.mark.parametrize(("preset", "most"), [("jld-sr", 0.15), ("ivector-plda", 0.17)])
def test_a_small_system_tells_unseen_speakers_apart(preset, most, shared, dev, tmp_path_factory):
    corpus = sliced(shared / "speech/train", 3, tmp_path_factory.getbasetemp() / "train-slice.tsv")
    path, first, second, targets = dev
    model = voxatom.train(corpus, preset, settings={"ubm.gaussians": 64}, skip_bad=True)
    ids = table(path)["utterance"].to_numpy()
    scores = voxatom.score(path, list(zip(ids[first], ids[second], strict=True)), model=model)
    assert voxatom.evaluate(scores, key=targets).eer < most


@pytest.mark.parametrize(
    ("channel", "most_missed", "most_eer"),
    [
        ("clean", 0.55, 0.14),
        ("a telephone", 0.93, 0.22),
        ("a narrow telephone", 0.95, 0.27),
        ("a living room", 0.86, 0.19),
        ("a restaurant", 0.85, 0.24),
    ],
)
def test_the_built_in_model_does_not_take_a_shared_channel_for_a_voice(channel, most_missed, most_eer, dev):
    (path, first, second, targets), model, rng = dev, voxatom.load(), np.random.default_rng(0)
    heard = model.extract(
        [(CHANNELS[channel](read(u.audio, RATE), rng), RATE) for u in voxatom.read_corpus(path)]
    )
    enrolled = model.output.enrol(heard, np.arange(len(model.output.rows(heard))))
    llrs = model.output.score(enrolled, heard, Pairs(first, second))
    accepted = llrs >= THRESHOLD
    assert voxatom.evaluate(llrs, key=targets).eer < most_eer
    assert accepted[~targets].mean() < 0.01
    assert 1 - accepted[targets].mean() <= most_missed
