from pathlib import Path

import numpy as np
import pytest

import voxatom
from recipes import settings_page
from voxatom.errors import VoxatomError
from voxatom.models.catalogue import CONFIGURATIONS
from voxatom.models.plan import read_plan
from voxatom.report.evaluation import compare_scores
from voxatom.stages import stage_name
from voxatom.systems.graph import ancestry

PRESETS = sorted(set(voxatom.presets()) - {"neural", "tdnn"})  # Networks have tests of their own.
SMALL = {"ubm.gaussians": 16, "audio.segment_seconds": 0, "calibrate.rounds": 12}

# The 12 simulated speakers are 3 voices at 4 speeds, and telling only the voices apart gives an EER of 0.21.
MOST_EER = 0.1
# Codes over the few atoms that 15 training speakers give are weak. Each bound is about 0.05 over the EER.
WEAK = {"bksvd-sr": 0.25, "jdld-sr-cosine": 0.19, "ld-sr": 0.22, "ld-sr-support": 0.24, "sre12-sparse": 0.16}
WEAK |= {"xd-sr": 0.26, "xd-sr-ivector": 0.13}
CLOSED_SET = {"sr-identify": 0.27, "sr-identify-projected": 0.27}  # when each trial is scored alone


def stages_of(preset, **options):
    nodes = ancestry([read_plan(preset, **options).output], with_uses=True)
    return [(stage_name(node.stage), node.stage) for node in nodes]


@pytest.mark.parametrize("preset", PRESETS)
def test_preset_trains_saves_loads_and_tells_voices_apart(preset, tiny_corpus, tiny_dev, tmp_path):
    trained = voxatom.train(tiny_corpus, preset, dev=tiny_dev, out=tmp_path / "model", settings=SMALL, jobs=1)
    assert trained.is_calibrated

    trials, options = tiny_dev / "trials.tsv", {"enroll": tiny_dev / "enroll.tsv", "jobs": 1}
    for known_targets in (False, True):
        scores = voxatom.score(
            tiny_dev, trials, model=tmp_path / "model", known_targets=known_targets, **options
        )
        bounds = WEAK if known_targets else WEAK | CLOSED_SET
        assert voxatom.evaluate(scores, key=trials).eer < bounds.get(preset, MOST_EER)
    before_saving = voxatom.score(tiny_dev, trials, model=trained, known_targets=True, **options)
    np.testing.assert_allclose(scores, before_saving, atol=1e-3)


@pytest.mark.parametrize(
    ("preset", "measure"), [("sr-identify", "residual"), ("sr-identify-projected", "l1")]
)
def test_closed_set_identification_beats_chance_by_far(preset, measure, tiny_corpus, tiny_dev, tmp_path):
    model = voxatom.train(tiny_corpus, preset, dev=tiny_dev, settings=SMALL | {"measure": measure}, jobs=1)
    trials, enroll, out = tiny_dev / "trials.tsv", tiny_dev / "enroll.tsv", tmp_path / "scores.tsv"
    scores = voxatom.score(tiny_dev, trials, enroll=enroll, model=model, known_targets=True, out=out, jobs=1)
    right = scores.reshape(12, 36).argmax(axis=0) == np.arange(36) // 3
    (summary,) = compare_scores([out], trials, identify=True).summaries()
    assert summary["recognition_rate"] == pytest.approx(right.mean())
    assert right.mean() > 0.85


@pytest.mark.parametrize("preset", ["jld-sr-cosine", "ivector-plda", "modd"])
def test_the_thesis_configuration_trains_with_sizes_cut_to_the_data(preset, tiny_corpus, tiny_dev):
    model = voxatom.train(tiny_corpus, preset, dev=tiny_dev, configuration="thesis", settings=SMALL, jobs=1)
    scores = voxatom.score(tiny_dev, tiny_dev / "trials.tsv", enroll=tiny_dev / "enroll.tsv", model=model)
    assert voxatom.evaluate(scores, key=tiny_dev / "trials.tsv").eer < MOST_EER
    assert any("reduced from" in note for note in model.provenance.notes)


@pytest.mark.parametrize("configuration", sorted(path.stem for path in CONFIGURATIONS.glob("*.toml")))
def test_each_configuration_gives_every_preset_the_thesis_front_end(configuration):
    for preset in PRESETS:
        for name, stage in stages_of(preset, configuration=configuration):
            assert name != "audio" or stage.rate == 8000
            assert name != "mfcc" or stage.coefficients * (1 + stage.deltas) == 39


@pytest.mark.parametrize(
    ("preset", "stage", "expected"),
    [
        ("jld-sr", "audio", {"segment_seconds": 0}),
        ("jld-sr", "calibrate", {"hardened": False, "room_caution": 0}),
        ("jld-sr", "ubm", {"gaussians": 1024}),
        ("jld-sr", "dictionary", {"atoms": 800, "channel_atoms": 200, "sparsity": 5}),
        ("jld-sr", "enrolled", {"sparsity": 100}),
        ("jdld-sr-cosine", "dictionary", {"atoms": 800, "channel_atoms": 200}),
        ("jdld-sr-cosine", "omp", {"sparsity": 100}),
        ("ld-sr", "dictionary", {"atoms": 1000, "channel_atoms": 0}),
        ("ld-sr", "jfa", {"type": "I", "voices": 300, "channels": 200, "output": "speaker"}),
        ("ivector-cds", "ivector", {"rank": 800, "condition_share": 500 / 800}),
        ("ivector-cds", "lda", {"rank": 400, "shrinkage": 0}),
        ("ivector-cds", "wccn", {"shrinkage": 0}),
        ("ivector-cds", "normalise", {"method": "none"}),
        ("ivector-plda", "whiten", {"shrinkage": 0}),
        ("ivector-plda", "plda", {"rank": 500, "shrinkage": 0, "speaker_shrinkage": 0}),
        ("random-plda", "project", {"dimensions": 10_000, "spacing": 200}),
        ("random-plda", "lda", {"rank": 300, "shrinkage": 0}),
    ],
)
def test_the_thesis_configuration_has_the_sizes_of_chapters_4_and_5(preset, stage, expected):
    settings = dict(stages_of(preset, configuration="thesis"))[stage]
    assert {name: getattr(settings, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("preset", "options", "factor"),
    [
        ("modd", {}, 5),
        ("modd", {"configuration": "thesis"}, 4),
        ("modd", {"configuration": "thesis", "settings": ["decimate.factor=7", "offset6.plda.rank=9"]}, 7),
        ("modd-ivector", {"settings": ["factor=1"]}, 1),
    ],
)
def test_modd_fuses_each_offset_of_its_factor_once(preset, options, factor):
    decimations = [stage for name, stage in stages_of(preset, **options) if name.startswith("decimate")]
    assert [(stage.factor, stage.offset) for stage in decimations] == [(factor, n) for n in range(factor)]
    assert len(read_plan(preset, **options).output.inputs) == factor


def test_an_included_modd_follows_the_factor_that_its_table_sets(tmp_path):
    (system := tmp_path / "mine.toml").write_text('[a]\nsystem = "modd"\nfactor = 7\n[calibrate]')
    assert [name for name, _ in stages_of(system)].count("decimate") == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ubm.gausians = 8", 'Did you mean "ubm.gaussians"'),
        ("umb.gaussians = 8", 'mine.toml: .*"umb.gaussians". Did you mean "ubm.gaussians"'),
        ("plda.gaussians = 8", 'no stage has the setting "plda.gaussians"'),
        ('extends = "mine.toml"', "extends itself"),
    ],
)
def test_a_slip_in_a_configuration_is_named(text, message, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(VoxatomError, match=message):
        read_plan("jfa", configuration=tmp_path / "mine.toml")


@pytest.mark.parametrize(
    ("preset", "ubms", "matrices"), [("sre12-primary", 1, 3), ("ivector-by-gender", 3, 3)]
)
def test_fused_and_routed_systems_share_what_they_can(preset, ubms, matrices):
    names = [name for name, _ in stages_of(preset)]
    assert [names.count(name) for name in ("speech", "ubm", "ivector")] == [1, ubms, matrices]


def test_the_manual_names_every_preset():
    page = (Path(__file__).parents[2] / "docs" / "systems.md").read_text("utf-8")
    assert [name for name in voxatom.presets() if f"`{name}`" not in page] == []


def test_the_page_of_settings_is_current():
    assert settings_page.PAGE.read_text("utf-8") == settings_page.page(), (
        "run python -m recipes.settings_page"
    )
