import itertools
import os
import shutil
import signal
import sqlite3
import stat
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import PureWindowsPath
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest
import soundfile

import voxatom
from tests.gallery.inside import sql, stored
from voxatom.gallery import database
from voxatom.gallery.errors import StorageError

resource = pytest.importorskip("resource", reason="these tests need POSIX processes")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def forked(work):
    """Run in a child process, which exits with 0 if the work raises nothing."""
    if child := os.fork():
        return child
    try:
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def status(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def test_the_file_is_its_owners_alone(tiny_model, clips, tmp_path):
    (tmp_path / "touched").touch(0o666)
    for name in ("new", "touched"):
        voxatom.Gallery(tmp_path / name, model=tiny_model).enroll("lj", clips["lj95"][0])
    assert {p.name: stat.S_IMODE(p.stat().st_mode) for p in tmp_path.iterdir()} == {
        "new": 0o600,
        "touched": 0o600,
    }


def test_every_acknowledged_enrolment_survives_100_kills(dozen, rng):
    recordings, model = stored(dozen, "lj95"), dozen.model
    acknowledged, interrupted = set(), 0
    for life in range(100):
        reader, writer = os.pipe()

        def enrol_for_ever(life=life, writer=writer):
            os.write(writer, b"\n")
            for name in (f"{life}.{number}" for number in itertools.count()):
                dozen._store.admit([(name, recordings)], model, "everything")  # the last step of `enroll`
                os.write(writer, f"{name}\n".encode())

        child = forked(enrol_for_ever)
        os.close(writer)
        with os.fdopen(reader) as pipe:
            for _ in range(1 + life % 2):  # half of the writers finish an enrolment, however slow the disk
                acknowledged.update(pipe.readline().split())
            time.sleep(rng.uniform(0, 0.025))
            os.kill(child, signal.SIGKILL)
            assert status(child) == -signal.SIGKILL
            acknowledged.update(pipe.read().split())
        interrupted += dozen.path.with_name("voices.db-journal").exists()
        assert all(name in dozen for name in acknowledged if name.startswith(f"{life}."))
    names = {speaker.name for speaker in dozen.speakers() if "." in speaker.name}
    assert acknowledged <= names and len(acknowledged) >= 50 and interrupted >= 5
    assert all(stored(dozen, name) == recordings for name in names)
    assert sql(dozen, "PRAGMA integrity_check") == [("ok",)]


def test_processes_make_and_fill_one_gallery_together(tiny_model, clips, tmp_path):
    gallery = voxatom.Gallery(tmp_path / "g", model=tiny_model)
    tiny_model.extract(clips["lj95"][:1])

    def enrol(names):
        for name in names:
            gallery.enroll(name, clips[name][:3], force=True)
            assert gallery.verify(name, clips[name][0]).llr > 0

    children = [forked(lambda part=part: enrol(list(clips)[part::4])) for part in range(4)]
    assert [status(child) for child in children] == [0] * 4
    assert [speaker.name for speaker in gallery.speakers()] == sorted(clips)


def test_threads_share_one_gallery(dozen, clips):
    def work(name):
        dozen.enroll(f"{name} again", clips[name][3:], force=True)
        return dozen.identify(clips[name][0]).gallery_size

    with ThreadPoolExecutor(4) as threads:
        assert max(threads.map(work, clips)) == len(dozen) == 24


@pytest.mark.parametrize("shortlist", [None, 4])
def test_an_open_gallery_follows_every_change(dozen, clips, tmp_path, shortlist):
    watcher, test = voxatom.Gallery(dozen.path, shortlist=shortlist), clips["lj95"][5]
    backup = shutil.copy(dozen.path, tmp_path / "backup")

    def restore_and_diverge():
        shutil.copy(backup, dozen.path)
        dozen.enroll("other", clips["lj105"][3], force=True)

    for change in [
        lambda: dozen.enroll("new", clips["lj95"][3], force=True),
        restore_and_diverge,
        lambda: dozen.enroll("lj95", clips["lj95"][4], force=True),
        lambda: dozen.rename("lj95", "renamed"),
        lambda: dozen.remove("renamed"),
        lambda: dozen.merge("other", "lj105", force=True),
    ]:
        before = watcher.identify(test, top=20)
        change()
        after, fresh = (
            g.identify(test, top=20) for g in (watcher, voxatom.Gallery(dozen.path, shortlist=shortlist))
        )
        assert after != before and after.gallery_size == fresh.gallery_size
        assert {c.name: c.llr for c in after.candidates} == pytest.approx(
            {c.name: c.llr for c in fresh.candidates}, abs=1e-3
        )


@pytest.mark.parametrize("room", [0, 0.5, 1])
def test_a_full_disk_destroys_nothing(dozen, clips, room):
    before = dozen.speakers()

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(room * dozen.path.stat().st_size),) * 2)
        with pytest.raises(StorageError, match="disk is full"):
            dozen.enroll("new", clips["lj95"][3:], force=True, keep_audio=True)

    assert status(forked(fill)) == 0
    assert dozen.speakers() == before and sql(dozen, "PRAGMA integrity_check") == [("ok",)]
    assert dozen.enroll("new", clips["lj95"][3:], force=True).added == 3


def test_a_locked_gallery_says_so(dozen, monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 0.01)
    with closing(sqlite3.connect(dozen.path)) as other, pytest.raises(StorageError, match="another process"):
        other.execute("BEGIN IMMEDIATE")
        dozen.remove("lj95")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda g: os.truncate(g.path, g.path.stat().st_size // 2), "damaged"),
        (lambda g: g.path.write_text("name,voice\n" * 100), "not a voxatom gallery"),
        (lambda g: g.path.write_text("x"), "not a voxatom gallery"),
        (lambda g: soundfile.write(g.path, np.zeros(999), 8000, format="WAV"), "not a voxatom gallery"),
        (lambda g: sql(g, "PRAGMA application_id = 0"), "another program's"),
        (lambda g: sql(g, "PRAGMA user_version = 3"), "upgrade voxatom"),
        (lambda g: sql(g, "UPDATE model SET content = substr(content, 2)"), "model fails its checksum"),
        (lambda g: sql(g, "DELETE FROM model"), "model is missing"),
        (lambda g: sql(g, "UPDATE register SET sketches = substr(sketches, 25)"), "sketch"),
        (
            lambda g: sql(g, "UPDATE register SET names = CAST(replace(names, 'lj', 'LJ') AS BLOB)"),
            "names fail",
        ),
        (lambda g: sql(g, "UPDATE recordings SET speaker = 13 - speaker"), "fails its checksum"),
        (lambda g: sql(g, "UPDATE recordings SET seconds = 'long'"), "garbled"),
    ],
)
def test_a_damaged_file_is_named_and_left_alone(dozen, clips, spoil, cause):
    spoil(dozen)
    content = dozen.path.read_bytes()
    for call in (voxatom.Gallery.verify, voxatom.Gallery.enroll):
        with pytest.raises(StorageError, match=rf"voices\.db.*{cause}"):
            call(voxatom.Gallery(dozen.path, shortlist=11), "lj95", clips["lj95"][4])
    assert dozen.path.read_bytes() == content


def test_a_damaged_recording_is_never_scored_and_can_be_removed(dozen, clips):
    spoilt = stored(dozen, "john95")[1]
    sql(dozen, "UPDATE recordings SET leaves = ? WHERE id = ?", spoilt.values[:-4] + b"\1\2\3\4", spoilt.id)
    with pytest.raises(StorageError, match=f'{spoilt.id} of "john95"'):
        dozen.identify(clips["lj95"][0])
    dozen.remove_recordings("john95", spoilt.id)
    assert dozen.identify(clips["lj95"][0]).candidates[0].name == "lj95"


def test_random_damage_gives_only_clean_errors(dozen, clips, rng):
    whole, refused = np.frombuffer(dozen.path.read_bytes(), np.uint8), 0
    verdict = dozen.verify("lj95", clips["lj95"][4])
    for page in range(0, len(whole), 4096)[:: max(1, len(whole) // 4096 // 60)]:
        spoilt = whole.copy()
        spoilt[page + rng.integers(0, 4096, 40)] = rng.integers(0, 256, 40)
        dozen.path.write_bytes(spoilt.tobytes())
        try:
            gallery = voxatom.Gallery(dozen.path)
            gallery.speakers()
            assert gallery.verify("lj95", clips["lj95"][4]) == verdict
        except StorageError:
            refused += 1
    assert refused > 10  # much of the file is padding, where damage does no harm


def test_a_path_is_never_taken_for_a_host(dozen):
    """The UNC path is simulated: SQLite reads a URI alike on every system."""
    assert len(voxatom.Gallery(f"/{dozen.path}")) == 12
    address = urlsplit(database.address(PureWindowsPath(r"\\server\share\a #1.db")))
    assert (address.netloc, unquote(address.path)) == ("", r"\\server\share\a #1.db")
