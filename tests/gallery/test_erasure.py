import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import voxatom
from tests.gallery.inside import sql, stored
from voxatom.gallery import database
from voxatom.gallery.errors import RefusedError, StorageError
from voxatom.gallery.recordings import Recording, decode, encode
from voxatom.gallery.sketches import sketch
from voxatom.systems.rows import Rows
from voxatom.systems.values import Batch


def traces_of(gallery, name):
    traces = [name.encode(), sketch(decode(recordings := stored(gallery, name))).bits.tobytes()[:16]]
    for one in recordings:
        traces += [one.id.encode(), one.label.encode(), one.values[-16:]]
        traces += [one.audio[1000:1016], one.audio[-16:]] if one.audio else []
    return traces


def found(gallery, traces):
    """How many are in the file, its journal or its log."""
    content = b"".join(path.read_bytes() for path in gallery.path.parent.iterdir())
    return sum(trace in content for trace in traces)


@pytest.fixture
def secret(dozen, clips):
    dozen.enroll("Secret Sam", clips["lj95"][4], force=True, keep_audio=True)
    traces = traces_of(dozen, "Secret Sam")
    assert found(dozen, traces) >= len(traces) - 1  # a page's end may cut one
    return traces


def test_removal_leaves_no_bytes_however_pages_were_rebalanced(tiny_model, tmp_path, rng):
    """Rows of many sizes that come and go are what makes SQLite leave stale copies."""
    gallery, gone = voxatom.Gallery(tmp_path / "g", model=tiny_model), []

    def text():
        return rng.bytes(rng.integers(8, 300)).hex()

    def recording():
        values = encode({"leaf": Batch(Rows.of(), rng.normal(size=(1, 100)))})
        return Recording(rng.bytes(8).hex(), text(), 5.0, "", values, rng.bytes(rng.integers(1100, 9000)))

    for _ in range(3):
        gallery._store.admit([(text(), [recording()]) for _ in range(100)], tiny_model, "everything")
        names = rng.permutation([speaker.name for speaker in gallery.speakers()])[:70].tolist()
        traces = [trace[:32] for name in names for trace in traces_of(gallery, name)]
        assert found(gallery, traces[:100]) > 90
        size = gallery.path.stat().st_size
        gallery.remove(*names)
        assert gallery.path.stat().st_size < size
        gone += traces
    assert found(gallery, gone) == 0 and len(gallery) == 90
    assert all(stored(gallery, speaker.name) for speaker in gallery.speakers())


def test_a_refused_recording_leaves_no_bytes(dozen, clips, rng):
    dozen.remove(*list(clips)[:8])
    (copy, *_), size = stored(dozen, "lj95"), dozen.path.stat().st_size
    large = Recording(
        copy.id, "", 5.0, "", copy.values, b"refused voice" * 400_000
    )  # more than SQLite caches
    with pytest.raises(RefusedError):
        dozen._store.admit([("new", [large])], dozen.model, "nothing")
    assert found(dozen, [b"refused voice"]) == 0 and dozen.path.stat().st_size == size


def test_renaming_erases_the_old_name(dozen, secret):
    dozen.rename("Secret Sam", "someone")
    assert found(dozen, secret[:1]) == 0


@pytest.mark.parametrize(
    "meddling", ["", "PRAGMA journal_mode = WAL", "PRAGMA page_size = 65536; PRAGMA auto_vacuum = 0; VACUUM"]
)
def test_erasure_holds_whatever_another_program_has_set(dozen, secret, meddling):
    with closing(sqlite3.connect(dozen.path)) as idle:
        idle.executescript(meddling)
        idle.execute("SELECT * FROM register").fetchall()
        dozen.rename("lj95", "so that a log holds the names")
        dozen.remove("Secret Sam")
        assert found(dozen, secret) == 0
    assert sql(dozen, "PRAGMA page_size") + sql(dozen, "PRAGMA auto_vacuum") == [(8192,), (1,)]


def test_erasure_says_so_if_a_reader_of_the_log_prevents_it(dozen, secret, monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 0.01)
    with closing(sqlite3.connect(dozen.path)) as reader:
        reader.executescript("PRAGMA journal_mode = WAL; BEGIN; SELECT * FROM register")
        with pytest.raises(StorageError, match=r"traces .* Close that program"):
            dozen.remove("Secret Sam")
    assert "Secret Sam" not in dozen and found(dozen, secret) == 0


def test_removal_from_format_1_leaves_no_bytes(tmp_path):
    gallery = voxatom.Gallery(shutil.copy(Path(__file__).parents[1] / "golden/format-1.db", tmp_path))
    traces = traces_of(gallery, "john")
    assert found(gallery, traces) >= len(traces) - 1
    gallery.remove("john")
    assert found(gallery, traces) == 0 and len(gallery) == 1
