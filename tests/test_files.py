import os
import subprocess
import sys

import numpy as np
import pytest

from voxatom.data.scores import SCORES, write_scores
from voxatom.data.trials import Trials
from voxatom.errors import VoxatomError
from voxatom.files import FileKind, check_output, new_folder, replacing

NOTE = FileKind("a note", b"note")
SECRET = FileKind("a note", b"note", private=True)


def write(path, kind=NOTE):
    with replacing(path, kind) as draft:
        assert draft.parent.stat().st_mode & 0o077 == 0
        draft.write_text("note")
    return path.stat().st_mode & 0o777


@pytest.fixture(autouse=True)
def _usual_umask():
    earlier = os.umask(0o022)
    yield
    os.umask(earlier)


def test_only_an_empty_file_or_one_of_the_same_kind_is_replaced(tmp_path):
    for content in ("", "note 1"):
        (tmp_path / "a").write_text(content)
        write(tmp_path / "a")
    (tmp_path / "a").write_text("a letter")
    with pytest.raises(VoxatomError, match="is not a note"):
        write(tmp_path / "a")
    assert (tmp_path / "a").read_text() == "a letter"


def test_an_error_names_the_output_and_not_its_draft(tmp_path):
    with pytest.raises(VoxatomError) as error, replacing(tmp_path / "a", NOTE) as draft:
        raise VoxatomError(f"{draft}: the disk is full.")
    assert str(error.value) == f"{tmp_path / 'a'}: the disk is full."


def test_an_input_is_known_under_any_name(tmp_path):
    write(tmp_path / "a")
    (tmp_path / "soft").symlink_to("a")
    (tmp_path / "hard").hardlink_to(tmp_path / "a")
    for name in ("a", "soft", "hard"):
        with pytest.raises(VoxatomError, match="one of the inputs"):
            check_output(tmp_path / name, NOTE, [None, b"audio", tmp_path / "a"])


def test_voices_are_private_and_a_replaced_file_keeps_its_mode(tmp_path):
    assert (write(tmp_path / "open"), write(tmp_path / "secret", SECRET)) == (0o644, 0o600)
    for kind, mode in ((NOTE, 0o600), (SECRET, 0o640)):
        (tmp_path / "open").chmod(mode)
        assert write(tmp_path / "open", kind) == mode
    (tmp_path / "empty").mkdir()
    for name in ("new", "empty"):
        with new_folder(tmp_path / name) as draft:
            (draft / "speech").write_text("")
        assert (tmp_path / name / "speech").stat().st_mode & 0o777 == 0o600


def test_the_next_write_removes_a_killed_writers_draft_but_not_a_living_ones(tmp_path):
    code = (
        "from voxatom.files import *\n"
        "with replacing('a', FileKind('', b'')) as draft:\n"
        "    draft.write_text('half'); print(draft, flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, text=True, **pipes) as writer:
        draft = tmp_path / writer.stdout.readline().strip()
        write(tmp_path / "b")
        assert draft.read_text() == "half"
        writer.kill()
    write(tmp_path / "c")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b", "c"]


FULL_DISK = """
import resource, sys, h5py, numpy as np, polars
from voxatom.data.archives.writing import write_archive
from voxatom.data.scores import Trials, VoxatomError, write_scores
resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
rng = np.random.default_rng(0)
for name in sys.argv[1:]:
    try:
        if name.startswith("v."):
            write_archive(name, (({"utterance": str(n)}, rng.random(500)) for n in range(500)))
        else:
            trials = Trials.from_pairs((str(m), str(t)) for m in range(400) for t in range(400))
            write_scores(name, trials, rng.random(len(trials)), layout=name)
    except VoxatomError as error:
        print(error)
"""


def test_a_full_disk_is_a_clear_error_whichever_library_writes(tmp_path):
    """A limit on the size of files stands in for the disk."""
    pytest.importorskip("h5py")
    names = ["v.parquet", "v.npz", "v.ark", "tsv", "bosaris"]
    done = subprocess.run(
        [sys.executable, "-c", FULL_DISK, *names], cwd=tmp_path, capture_output=True, text=True
    )
    assert [line.partition(": cannot write")[0] for line in done.stdout.splitlines()] == names, done.stderr
    assert (done.returncode, done.stderr, list(tmp_path.iterdir())) == (0, "", [])


@pytest.mark.parametrize("layout", ["tsv", "csv", "kaldi", "voxceleb", "sre16", "bosaris"])
def test_scores_replace_scores(layout, tmp_path):
    if layout == "bosaris":
        pytest.importorskip("h5py")
    for name in ("scores", "scores.gz"):
        write_scores(tmp_path / name, Trials.from_pairs([("a", "b")]), np.array([0.5]), layout=layout)
        assert SCORES.recognises(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        "1 a.wav b.wav\n0 a.wav c.wav\n",
        "a b 1\na c 0\n",
        "a b target\n",
        "model\ttest\tscore\tlabel\na\tb\t0.5\ttarget\n",
        "one call 0.25 3.5\n",
        "utterance\tpath\tseconds\na\ta.wav\t2.5\n",
        "SQLite format 3\0",
    ],
)
def test_keys_and_other_tables_do_not_pass_for_scores(text, tmp_path):
    (tmp_path / "a").write_text(text)
    assert not SCORES.recognises(tmp_path / "a")
