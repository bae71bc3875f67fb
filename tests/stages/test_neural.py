import logging
import pickle

import kaldi_native_fbank
import numpy as np
import onnx
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper, numpy_helper

import voxatom
from voxatom.arrays import unit
from voxatom.models.migration import from_format_1
from voxatom.models.plan import read_plan
from voxatom.pretrained import network as network_module
from voxatom.pretrained.extra import library
from voxatom.pretrained.network import Network
from voxatom.stages.embeddings.neural import SPEECH_LEVEL, Extractor, Neural
from voxatom.stages.front_end.speech import Vad
from voxatom.systems import storage
from voxatom.systems.graph import ancestry
from voxatom.systems.values import Waveform

pytest.importorskip("onnxruntime")

RATE = 16_000
WEIGHTS = np.random.default_rng(0).standard_normal((80, 48), np.float32)
QUICK = {"audio.segment_seconds": 0, "calibrate.rounds": 12, "calibrate.copies": [{}], "audio.copies": [{}]}
SHERPA_WESPEAKER = {"framework": "wespeaker", "sample_rate": 16000, "output_dim": 48, "normalize_samples": 0}
SHERPA_3D_SPEAKER = SHERPA_WESPEAKER | {
    "framework": "3d-speaker",
    "normalize_samples": 1,
    "feature_normalize_type": "global-mean",
    "language": "Chinese",
}


def tiny_network(input_name="feature", bands=80, **metadata):
    """Embeds the mean magnitude of random projections of the frames."""
    graph = helper.make_graph(
        [
            helper.make_node("MatMul", [input_name, "weights"], ["projected"]),
            helper.make_node("Abs", ["projected"], ["magnitudes"]),
            helper.make_node("ReduceMean", ["magnitudes"], ["embedding"], axes=[1], keepdims=0),
        ],
        "tiny",
        [helper.make_tensor_value_info(input_name, onnx.TensorProto.FLOAT, ["batch", "frames", bands])],
        [helper.make_tensor_value_info("embedding", onnx.TensorProto.FLOAT, ["batch", 48])],
        [numpy_helper.from_array(np.resize(WEIGHTS, (bands, 48)), "weights")],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    return model


def saved(model, path):
    path.write_bytes(model.SerializeToString())
    return str(path)


def embed(samples, stage, *, detector="energy", rate=RATE):
    speech = Vad(detector=detector).apply(None, [Waveform(samples, rate)])
    return stage.apply(stage.train(None), speech)[0]


@pytest.fixture
def clip(examples):
    return soundfile.read(examples / "john-1.opus", dtype="float32")[0]


@pytest.fixture
def stage(tmp_path):
    return Neural(model=saved(tiny_network(), tmp_path / "tiny.onnx"))


def kaldi_embedding(clip, scale, window, rate=RATE, bands=80):
    """What the tiny network gives for Kaldi's own filterbank."""
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type = 0, window
    options.frame_opts.samp_freq, options.mel_opts.num_bins = rate, bands
    clip = soxr.resample(clip, RATE, rate)
    kaldi = kaldi_native_fbank.OnlineFbank(options)
    kaldi.accept_waveform(rate, (clip * scale * SPEECH_LEVEL / clip.std()).tolist())
    frames = np.array([kaldi.get_frame(t) for t in range(kaldi.num_frames_ready)])
    return unit(np.abs((frames - frames.mean(axis=0)) @ WEIGHTS[:bands]).mean(axis=0))


@pytest.mark.parametrize(
    ("network", "settings", "features"),
    [
        (tiny_network("feats"), {}, (32768, "hamming")),
        (tiny_network("feature"), {}, (1, "povey")),
        (tiny_network("input_features"), {}, (32768, "hamming")),
        (tiny_network("x", **SHERPA_3D_SPEAKER), {}, (1, "povey")),
        (tiny_network("feats", **SHERPA_3D_SPEAKER), {"family": "3d-speaker"}, (1, "povey")),
        (tiny_network("feats", **SHERPA_WESPEAKER), {}, (32768, "hamming")),
        (tiny_network("feats", sample_rate=8000), {}, (32768, "hamming", 8000)),
        (tiny_network("feats", bands=40), {"sample_rate": 8000}, (32768, "hamming", 8000, 40)),
    ],
    ids=[
        "wespeaker",
        "3d",
        "onnx-community",
        "sherpa 3d",
        "renamed",
        "sherpa wespeaker",
        "8 kHz",
        "40 bands",
    ],
)
def test_each_export_gets_its_own_kaldi_filterbank(network, settings, features, clip, tmp_path):
    clip = clip + 1e-5 * np.random.default_rng(0).standard_normal(len(clip), np.float32)
    stage = Neural(model=saved(network, tmp_path / "tiny.onnx"), **settings)
    np.testing.assert_allclose(
        embed(clip, stage, detector="none"), kaldi_embedding(clip, *features), atol=1e-4
    )


@pytest.mark.parametrize(
    ("name", "family", "rate"),
    [
        ("sherpa-3dspeaker", "3d-speaker", 16000),
        ("sherpa-wespeaker", "wespeaker", 16000),
        ("onnx-community", "wespeaker", 16000),
        ("wespeaker-8k", "wespeaker", 8000),
    ],
)
def test_the_published_interfaces_need_no_settings(name, family, rate, shared, clip):
    stage = Neural(model=str(shared / f"cases/networks/{name}.onnx"))
    extractor = stage.train(None)
    assert (extractor.family, extractor.rate) == (family, rate)
    assert np.linalg.norm(embed(clip, stage)) == pytest.approx(1)


@pytest.mark.parametrize(
    ("metadata", "settings", "message"),
    [
        ({}, {"family": "wespeaker"}, 'framework = "3d-speaker", but neural.family is "wespeaker"'),
        ({}, {"sample_rate": 8000}, 'sample_rate = "16000", but neural.sample_rate is "8000"'),
        ({"framework": "nemo"}, {}, '"nemo", and voxatom supports only wespeaker and 3d-speaker'),
        ({"framework": "nemo"}, {"family": "wespeaker"}, '"nemo", and voxatom supports only'),
        ({"sample_rate": 22050}, {}, '"22050", and voxatom supports only 8000 and 16000'),
        ({"sample_rate": "fast"}, {}, '"fast", and voxatom supports only'),
        ({"normalize_samples": 0}, {}, 'normalize_samples = "0", but'),
        ({"normalize_features": 0}, {}, 'normalize_features = "0", but'),
        ({"feature_normalize_type": "per_feature"}, {}, 'feature_normalize_type = "per_feature", but'),
        ({"output_dim": 192}, {}, 'output_dim = "192", but .* "48"'),
    ],
)
def test_what_contradicts_the_metadata_is_refused(metadata, settings, message, tmp_path):
    path = saved(tiny_network("x", **SHERPA_3D_SPEAKER | metadata), tmp_path / "tiny.onnx")
    with pytest.raises(voxatom.VoxatomError, match=f"tiny.onnx: its metadata has .*{message}"):
        Neural(model=path, **settings).train(None)


def test_a_family_overrules_the_name_of_the_input_but_not_silently(tmp_path, caplog):
    path = saved(tiny_network("feats"), tmp_path / "tiny.onnx")
    Neural(model=path, family="wespeaker").train(None)
    assert not caplog.text
    assert Neural(model=path, family="3d-speaker").train(None).family == "3d-speaker"
    assert "is that of a wespeaker network" in caplog.text


def test_gain_offset_and_silence_hardly_move_an_embedding(stage, clip):
    np.testing.assert_allclose(embed(0.01 * clip, stage), embed(clip, stage), atol=1e-4)
    assert embed(np.pad(clip, 10 * RATE) + np.float32(0.1), stage) @ embed(clip, stage) > 0.999


def test_the_network_sees_neither_too_much_nor_too_little(stage, clip, monkeypatch):
    lengths, run = [], Network.__call__
    monkeypatch.setattr(
        Network, "__call__", lambda self, frames: lengths.append(len(frames)) or run(self, frames)
    )
    for samples in (np.tile(clip, 7), clip[RATE:][:500]):
        assert np.linalg.norm(embed(samples, stage, detector="none")) == pytest.approx(1)
    assert 1500 < max(lengths) <= 2000 and min(lengths) == 50
    for samples in (clip[:0], clip[:399], 0 * clip):
        assert not embed(samples, stage).any()


def test_the_rate_is_stored_and_format_1_keeps_the_16_khz_that_it_was_calibrated_at(tmp_path):
    stage, tensors = Neural(model=saved(tiny_network(sample_rate=8000), tmp_path / "tiny.onnx")), {}
    stored = storage.encode(stage.train(None), tensors)
    assert storage.decode(stored, Extractor, tensors).rate == 8000
    del stored["rate"]
    migrated = from_format_1({"stage": "neural", "settings": {}, "model": stored})
    assert storage.decode(migrated["model"], Extractor, tensors).rate == 16000


def test_the_settings_are_read_from_the_command_line():
    plan = read_plan("neural", settings=["neural.sample_rate=8000", "neural.revision=v1.0"])
    [stage] = (node.stage for node in ancestry([plan.output]) if node.name == "neural")
    assert (stage.sample_rate, stage.revision) == (8000, "v1.0")


def test_the_model_is_one_file_that_needs_the_network_no_more(tiny_corpus, tiny_dev, examples, tmp_path):
    network, out = saved(tiny_network(), tmp_path / "tiny.onnx"), tmp_path / "model"
    trained = voxatom.train(tiny_corpus, "neural", dev=tiny_dev, out=out, settings=QUICK | {"model": network})
    (tmp_path / "tiny.onnx").unlink()
    lists = {"trials": tiny_dev / "trials.tsv", "enroll": tiny_dev / "enroll.tsv"}
    for known_targets in (False, True):
        scores = voxatom.score(tiny_dev, model=out, known_targets=known_targets, **lists)
        assert voxatom.evaluate(scores, key=lists["trials"]).eer < 0.35
    shipped = pickle.loads(pickle.dumps(trained))
    np.testing.assert_allclose(
        voxatom.score(tiny_dev, model=shipped, known_targets=True, **lists), scores, atol=1e-3
    )
    clip = examples / "john-1.opus"
    assert (
        voxatom.compare(clip, examples / "john-2.opus", model=out).llr
        > voxatom.compare(clip, examples / "lj-2.opus", model=out).llr
    )
    assert voxatom.compare(clip, (np.zeros(RATE), RATE), model=out).decision == "insufficient_speech"


@pytest.mark.parametrize("place", ["initializer", "constant"])
def test_external_weights_are_never_opened(place, tmp_path, monkeypatch):
    model = tiny_network()
    if place == "constant":
        model.graph.node.insert(
            0, helper.make_node("Constant", [], ["weights"], value=model.graph.initializer.pop())
        )
    monkeypatch.chdir(tmp_path)
    onnx.save(model, "split.onnx", save_as_external_data=True, size_threshold=0, convert_attribute=True)
    with pytest.raises(voxatom.VoxatomError, match="weights in other files"):
        Neural(model="split.onnx").train(None)
    onnx.save(onnx.load("split.onnx"), "whole.onnx")
    assert Neural(model="whole.onnx").train(None).dimension == 48


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "not valid ONNX"),
        (b"", "not valid ONNX"),
        (tiny_network().SerializeToString()[:-500], "not valid ONNX"),
        (tiny_network(bands=40).SerializeToString(), "40 bands.*Set neural.sample_rate"),
        (tiny_network("input_features", bands=3000).SerializeToString(), "cannot embed"),
        (tiny_network("x").SerializeToString(), "Set neural.family"),
    ],
    ids=["pointer", "empty", "truncated", "other bands", "no filterbank", "other input"],
)
def test_a_wrong_network_is_named(content, message, tmp_path):
    (tmp_path / "wrong.onnx").write_bytes(content)
    with pytest.raises(voxatom.VoxatomError, match=f"wrong.onnx: .*{message}"):
        Neural(model=str(tmp_path / "wrong.onnx")).train(None)


def test_a_folder_of_several_networks_needs_a_choice(tmp_path):
    saved(tiny_network("feats"), tmp_path / "a.onnx"), saved(tiny_network("x"), tmp_path / "b.onnx")
    with pytest.raises(voxatom.VoxatomError, match=r"one of: a\.onnx \(.* MB\), b\.onnx"):
        Neural(model=str(tmp_path)).train(None)
    assert Neural(model=str(tmp_path), file="a.onnx").train(None).family == "wespeaker"
    assert Neural(model=str(tmp_path), file="b.onnx", family="3d-speaker").train(None).family == "3d-speaker"


def test_a_gpu_is_asked_for_first_where_there_is_one(monkeypatch):
    runtime = library("onnxruntime")
    monkeypatch.setattr(
        runtime, "get_available_providers", lambda: ["AzureExecutionProvider", network_module._GPU[0]]
    )
    monkeypatch.setattr(network_module, "products_saturate", lambda: False)
    monkeypatch.setattr(runtime, "preload_dlls", lambda: None)
    monkeypatch.setattr(runtime, "InferenceSession", lambda content, options, providers: providers)
    providers = Network(np.frombuffer(tiny_network().SerializeToString(), np.uint8))._session
    assert [providers[0][0], *providers[1:]] == ["CUDAExecutionProvider", "CPUExecutionProvider"]


def convolutional_network(outlier=1):
    """Embeds the mean of a rectified convolution. One huge filter, which is then ignored, ruins 8 bits."""
    model = tiny_network()
    filters = np.random.default_rng(1).standard_normal((48, 80, 3), np.float32)
    filters[0] *= outlier
    del model.graph.node[:], model.graph.initializer[:]
    model.graph.node.extend(
        [
            helper.make_node("Transpose", ["feature"], ["bands"], perm=[0, 2, 1]),
            helper.make_node("Conv", ["bands", "filters"], ["filtered"]),
            helper.make_node("Relu", ["filtered"], ["rectified"]),
            helper.make_node("ReduceMean", ["rectified"], ["means"], axes=[2], keepdims=0),
            helper.make_node("Mul", ["means", "kept"], ["embedding"]),
        ]
    )
    arrays = {"filters": filters, "kept": np.arange(48, dtype=np.float32).clip(0, 1)}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in arrays.items())
    return model


@pytest.mark.parametrize("outlier", [1, 1e4])
def test_a_network_is_quantised_only_if_its_embeddings_stay(outlier, tiny_corpus, examples, tmp_path):
    (system := tmp_path / "system.toml").write_text("[audio]\n[speech]\n[neural]\n[cosine]\n")
    network = saved(convolutional_network(outlier), tmp_path / "tiny.onnx")
    handlers = list(logging.root.handlers)
    exact, fast = (
        voxatom.train(tiny_corpus, system, settings={"model": network, "quantise": quantise}, jobs=1)
        for quantise in (False, True)
    )
    is_quantised = b"QLinearConv" in fast.to_bytes()
    assert is_quantised == (outlier == 1) != any("not quantised" in note for note in fast.provenance.notes)
    ours, theirs = (voxatom.embed({"a": examples / "lj-1.opus"}, model=m)["a"] for m in (fast, exact))
    assert ours @ theirs > 0.99 and logging.root.handlers == handlers


@given(st.integers(1, 9000), st.floats(0.01, 100))
def test_enough_speech_is_taken_in_order_from_all_over_a_recording(length, enough):
    heard, wanted = Neural(enough=enough)._enough_of(np.arange(length)), max(round(100 * enough), 50)
    assert 0.99 * min(length, wanted) <= len(heard) <= wanted and (np.diff(heard) > 0).all()
    assert heard[-1] >= length * (1 - 1 / np.ceil(wanted / 250)) - 40


def test_the_slow_way_to_exact_8_bit_sums_gives_the_same_embedding(rng, monkeypatch):
    frames = rng.standard_normal((200, 80), np.float32)
    exact = Network(np.frombuffer(convolutional_network().SerializeToString(), np.uint8))
    fast = exact.quantised([frames])
    here = fast(frames)
    monkeypatch.setattr(network_module, "products_saturate", lambda: True)
    np.testing.assert_allclose(Network(fast.content)(frames), here, atol=1e-5)
