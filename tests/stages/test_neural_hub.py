"""The real Hugging Face client, against a stand-in for the hub on loopback."""

import hashlib
import json
import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

pytest.importorskip("onnxruntime")

import voxatom
from tests.stages.test_neural import tiny_network
from voxatom.errors import LimitError
from voxatom.pretrained.hub import locate
from voxatom.stages.embeddings.neural import Neural

NEW, OLD = "a" * 40, "b" * 40
COMMITS = {"main": NEW, NEW: NEW, "v1": OLD, OLD: OLD}
CONTENTS = {NEW: tiny_network("feats").SerializeToString(), OLD: tiny_network("feature").SerializeToString()}
REPOSITORIES = {
    "acme/tiny": {"README.md": 100, "tiny.onnx": 15_000},
    "acme/several": {"onnx/model.onnx": 26_500_000, "onnx/model_int8.onnx": 6_700_000},
    "acme/gated": {"tiny.onnx": 15_000},
    "acme/huge": {"huge.onnx": 2 << 30},
    "acme/torch": {"model.pt": 15_000},
}


class StandInHub(BaseHTTPRequestHandler):
    """As on the real hub, anyone may list a gated repository, and a missing one asks for a login."""

    def do_HEAD(self):
        self.server.requests.append(self.path)
        listing = re.fullmatch(r"/api/models/(\w+/\w+)/revision/(\w+)\?.*", self.path)
        asked = listing or re.match(r"/(\w+/\w+)/resolve/(\w+)/", self.path)
        name, revision = asked.groups() if asked else ("", "")
        if self.server.is_down:
            return self.answer(503)
        if name not in REPOSITORIES:
            return self.answer(401, {"X-Error-Code": "RepoNotFound"})
        if not (commit := COMMITS.get(revision)):
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        if listing:
            files = [{"rfilename": file, "size": size} for file, size in REPOSITORIES[name].items()]
            return self.answer(200, body=json.dumps({"id": name, "sha": commit, "siblings": files}).encode())
        if name == "acme/gated" and self.headers["Authorization"] != "Bearer granted":
            return self.answer(403 if self.headers["Authorization"] else 401, {"X-Error-Code": "GatedRepo"})
        content = CONTENTS[commit]
        return self.answer(200, {"ETag": hashlib.sha1(content).hexdigest(), "X-Repo-Commit": commit}, content)

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for header in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(*header)
        self.end_headers()
        return body


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The client reads its environment on import, so it is imported afresh and forgotten afterwards."""

    def imported():
        return [name for name in sys.modules if name.startswith("huggingface_hub")]

    with ThreadingHTTPServer(("127.0.0.1", 0), StandInHub) as server, pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("HF_", "HUGGING")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        patch.setenv("HF_HOME", str(tmp_path_factory.mktemp("hub")))
        patch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        for name in imported():
            patch.delitem(sys.modules, name)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
        for name in imported():
            del sys.modules[name]


@pytest.fixture(autouse=True)
def hub(server, tmp_path, monkeypatch):
    server.requests, server.is_down = [], False
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / ".cache"))
    monkeypatch.chdir(tmp_path)
    return server


def fetched(hub):
    return {path for path in hub.requests if "/resolve/" in path}


@pytest.mark.parametrize("name", ["acme/tiny", "hf://acme/tiny"])
def test_a_repository_gives_its_only_network(name, hub):
    assert Neural(model=name).train(None).family == "wespeaker"
    assert fetched(hub) == {"/acme/tiny/resolve/main/tiny.onnx"}


def test_the_user_chooses_before_any_network_is_downloaded(hub):
    for file, held in [("", "several networks"), ("model.onnx", "no model.onnx")]:
        with pytest.raises(
            voxatom.VoxatomError, match=rf"{held}\..*onnx/model\.onnx \(26\.5 MB\), onnx/model_"
        ):
            locate("acme/several", file)
    assert not fetched(hub)
    assert locate("acme/several", "onnx/model_int8.onnx").read_bytes() == CONTENTS[NEW]
    assert fetched(hub) == {"/acme/several/resolve/main/onnx/model_int8.onnx"}


@pytest.mark.parametrize("revision", ["v1", OLD])
def test_a_revision_is_fetched_and_the_cache_of_training_sees_it(revision):
    newest, pinned = Neural(model="acme/tiny"), Neural(model="acme/tiny", revision=revision)
    assert newest.files() != pinned.files()
    assert pinned.train(None).network.content.tobytes() == CONTENTS[OLD]


def test_a_path_has_no_revision():
    Path("tiny.onnx").touch()
    with pytest.raises(voxatom.VoxatomError, match=r"Remove neural\.revision"):
        locate("tiny.onnx", revision="v1")


def test_a_gated_repository_is_named_as_such_and_opens_with_a_token(monkeypatch):
    for token in ("", "other"):
        monkeypatch.setenv("HF_TOKEN", token)
        with pytest.raises(
            voxatom.VoxatomError, match=r"gated repository.*huggingface\.co/acme/gated.*HF_TOKEN"
        ):
            locate("acme/gated")
    monkeypatch.setenv("HF_TOKEN", "granted")
    assert locate("acme/gated").read_bytes() == CONTENTS[NEW]


@pytest.mark.parametrize(
    ("name", "revision", "message"),
    [
        ("acme/lost", "", 'shows no repository "acme/lost"'),
        ("acme/tiny", "v9", 'no branch, tag or commit "v9"'),
        ("acme/torch", "", "holds no ONNX file"),
        ("acme/huge", "", "huge.onnx is over 1 GiB"),
    ],
)
def test_each_failure_has_its_own_message(name, revision, message, hub):
    with pytest.raises(voxatom.VoxatomError, match=message):
        locate(name, revision=revision)
    assert not fetched(hub)


def test_a_huge_file_is_refused_unread(monkeypatch):
    monkeypatch.setattr("voxatom.pretrained.hub._MOST_BYTES", 3)
    Path("big.onnx").write_bytes(b"four")
    for model in ("big.onnx", "."):
        with pytest.raises(LimitError, match=r"big\.onnx is over"):
            locate(model)


@pytest.mark.parametrize("outage", ["server", "offline mode"])
def test_what_was_downloaded_serves_without_the_hub(outage, hub, monkeypatch):
    paths = {revision: locate("acme/tiny", revision=revision) for revision in ("", "v1", OLD)}
    locate("acme/several", "onnx/model_int8.onnx")
    hub.is_down = True
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", outage == "offline mode")
    assert {revision: locate("acme/tiny", revision=revision) for revision in paths} == paths
    for name, file in [("acme/several", "onnx/model.onnx"), ("acme/gated", "")]:
        with pytest.raises(voxatom.VoxatomError, match=f'Cannot fetch "{name}".*Check the connection'):
            locate(name, file)


@pytest.mark.parametrize(
    "typed",
    [
        "models/camplus",
        "modles/campplus",
        "lost/net.onnx",
        "lost/net/",
        "./lost/net",
        "lost",
        "a/b/c",
        "hf://a",
    ],
)
def test_a_mistyped_path_is_not_sent_to_the_hub(typed, hub):
    Path("models/campplus").mkdir(parents=True)
    with pytest.raises(voxatom.VoxatomError, match="There is no file or folder"):
        locate(typed)
    assert not hub.requests


def test_a_folder_with_the_name_of_an_owner_does_not_hide_the_hub():
    Path("acme").mkdir()
    with pytest.raises(voxatom.VoxatomError, match='write "hf://acme/tiny"'):
        locate("acme/tiny")
    assert locate("hf://acme/tiny").read_bytes() == CONTENTS[NEW]


def test_without_the_extra_a_path_is_still_checked_and_the_remedy_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(voxatom.VoxatomError, match="There is no file"):
        locate("models/lost.onnx")
    with pytest.raises(voxatom.VoxatomError, match=r"voxatom\[neural\]"):
        locate("owner/repository")
