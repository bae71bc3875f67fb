import shutil

import pytest

import voxatom
from voxatom.models.model import built_in, read_provenance
from voxatom.models.names import place_for


@pytest.fixture
def kept(small_model, tmp_path, monkeypatch):
    monkeypatch.setenv("VOXATOM_HOME", str(tmp_path))
    return shutil.copy(small_model, place_for("Mine"))


def test_a_name_opens_its_model_once_until_the_file_changes(kept):
    model = voxatom.load("mine")
    assert model.provenance.system == "small" and voxatom.load("MINE") is model
    assert voxatom.load("built-in") is voxatom.load() is built_in()
    kept.write_bytes(b"damaged")
    with pytest.raises(voxatom.VoxatomError, match=r"mine\.voxatom is not a voxatom model"):
        voxatom.load("mine")


def test_a_models_provenance_is_read_without_its_arrays(kept):
    provenance = voxatom.load(kept).provenance
    kept.write_bytes(kept.read_bytes()[:-4] + b"oops")
    assert read_provenance(kept) == provenance
    with pytest.raises(voxatom.VoxatomError, match="checksum"):
        voxatom.load(kept)


def test_a_file_comes_before_a_name(kept, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(kept, "built-in")
    assert voxatom.load("built-in").provenance.system == "small"


def test_the_variable_replaces_the_default_and_nothing_else(kept, examples, tmp_path, monkeypatch):
    first, second = examples / "john-1.opus", examples / "john-2.opus"
    voxatom.Gallery(tmp_path / "old.db").enroll("john", first)
    monkeypatch.setenv("VOXATOM_MODEL", "mine")
    verdict = voxatom.compare(first, second, report=tmp_path / "case.html")
    assert verdict.llr == voxatom.compare(first, second, model=kept).llr
    assert "--model=mine" in (tmp_path / "case.html").read_text(encoding="utf-8")
    assert voxatom.Gallery(tmp_path / "new.db").model.provenance.system == "small"
    assert voxatom.Gallery(tmp_path / "old.db").model.provenance.system == "built-in"
    assert voxatom.load("built-in") is built_in() and len(voxatom.diarize(first).voices) == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [("campplus", "has not been pulled. `voxatom pull campplus`"), ("mien", "one of: built-in, mine")],
)
def test_a_missing_model_never_falls_back_to_another(name, message, kept, monkeypatch):
    with pytest.raises(voxatom.VoxatomError, match=f"{name}: .*{message}"):
        voxatom.load(name)
    monkeypatch.setenv("VOXATOM_MODEL", name)
    with pytest.raises(voxatom.VoxatomError, match=f"VOXATOM_MODEL is {name}: .*{message}"):
        voxatom.load()


@pytest.mark.parametrize("name", ["", "../mine", "mine.onnx", "Built-In", "x" * 300])
def test_a_name_is_one_plain_word(name):
    with pytest.raises(voxatom.VoxatomError, match="cannot name a pulled model"):
        place_for(name)
