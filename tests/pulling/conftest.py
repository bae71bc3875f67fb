"""A stand-in for Hugging Face and OpenSLR on loopback, which the real download code talks to."""

import hashlib
import os
import re
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.cli.conftest import run as run


class Mirror(BaseHTTPRequestHandler):
    """As on the real hub, a file is one redirection away."""

    def do_GET(self):
        server = self.server
        if not self.path.startswith("/cdn/"):
            return self.answer(302, {"Location": f"/cdn{self.path}"})
        start = int(re.fullmatch(r"bytes=(\d+)-", self.headers["Range"])[1]) if server.ranges else 0
        server.requests.append((path := self.path.removeprefix("/cdn/"), start))
        if path not in server.files or len(server.requests) > server.most_requests:
            return self.answer(404 if path not in server.files else 503)
        body = server.files[path][start:]
        self.answer(206 if server.ranges else 200, {"Content-Length": len(body)})
        self.wfile.write(body[: server.cut_after])

    def answer(self, status, headers=None):
        self.send_response(status)
        for header in ({"Content-Length": 0} | (headers or {})).items():
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def mirror(tmp_path, monkeypatch):
    """`publish(offer, content)` serves the content in the offer's place, and pins the offer to it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.requests = {}, []
        server.ranges, server.cut_after, server.most_requests = True, None, 1000

        def publish(offer, content):
            server.files[offer.path] = content
            return replace(offer, size=len(content), sha256=hashlib.sha256(content).hexdigest())

        server.publish = publish
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setattr("urllib.request._opener", None)  # which remembers proxies
        for name in ("HF_ENDPOINT", "VOXATOM_OPENSLR"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}/")
        for name in ("VOXATOM_HOME", "VOXATOM_CACHE"):
            monkeypatch.setenv(name, str(tmp_path / name))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
