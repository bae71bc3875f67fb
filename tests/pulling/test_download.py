import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from voxatom.errors import VoxatomError
from voxatom.pretrained.download import fetch
from voxatom.pretrained.offers import SPEECH

CONTENT = np.random.default_rng(0).bytes(5000)


@pytest.fixture
def offer(mirror):
    return mirror.publish(SPEECH, CONTENT)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=10)
@given(st.integers(0, 5000), st.integers(1000, 6000))
def test_no_byte_is_fetched_twice_wherever_transfers_break(offer, mirror, tmp_path, held, cut_after):
    (path := tmp_path / "file").write_bytes(CONTENT[:held])
    mirror.cut_after, mirror.requests, reported = cut_after, [], [held]
    fetch(offer, path, reported.append)
    assert path.read_bytes() == CONTENT and reported[-1] == 5000
    assert [start for _, start in mirror.requests] == list(range(held, 5000, cut_after))


def test_a_server_without_ranges_sends_it_all_again(offer, mirror, tmp_path):
    (path := tmp_path / "file").write_bytes(CONTENT[:300])
    mirror.ranges = False
    fetch(offer, path, print)
    assert path.read_bytes() == CONTENT


def test_an_outage_is_named_and_what_came_is_kept(offer, mirror, tmp_path):
    mirror.cut_after, mirror.most_requests = 2000, 1
    with pytest.raises(VoxatomError, match=r"dev-clean.tar.gz \(Service Unavailable\).*VOXATOM_OPENSLR"):
        fetch(offer, tmp_path / "file", print)
    assert (tmp_path / "file").read_bytes() == CONTENT[:2000]


@pytest.mark.parametrize(
    ("served", "message"),
    [
        (b"<html>Log in</html>", "19 bytes, and not 5,000"),
        (CONTENT * 2, "10,000 bytes"),
        (CONTENT[::-1], "SHA-256"),
    ],
    ids=["a portal", "too long", "altered"],
)
def test_other_bytes_are_never_kept(served, message, offer, mirror, tmp_path):
    mirror.files[offer.path] = served
    with pytest.raises(VoxatomError, match=message):
        fetch(offer, tmp_path / "file", print)
    assert not (tmp_path / "file").exists() or not (tmp_path / "file").read_bytes()


def test_a_mistyped_mirror_is_named(offer, tmp_path, monkeypatch):
    monkeypatch.setenv("VOXATOM_OPENSLR", "no-scheme")
    with pytest.raises(VoxatomError, match=r"Cannot download no-scheme/.*VOXATOM_OPENSLR"):
        fetch(offer, tmp_path / "file", print)
