"""Running the service under uvicorn."""

import ipaddress
import os
import secrets
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
import uvicorn
from fastapi import FastAPI
from threadpoolctl import threadpool_limits

from voxatom.errors import VoxatomError
from voxatom.files import PathLike, check_writable
from voxatom.models.model import ModelLike
from voxatom.server.app import LOOPBACK, create_app
from voxatom.server.deadlines import protocol_with_deadline


def listen(
    gallery: PathLike,
    *,
    model: ModelLike,
    host: str,
    port: int,
    allow_hosts: Sequence[str],
    keep_audio: bool,
    jobs: int | None,
    announce: Callable[[str], None],
) -> None:
    """Serve until interrupted. Only a token that is made up here is announced."""
    given = os.environ.get("VOXATOM_TOKEN", "").strip()
    token = given or secrets.token_urlsafe(24)
    with _bound(host, port) as listener:
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        names = {*LOOPBACK, address, *map(str.lower, [host, *allow_hosts])}
        hosts = names if bound.is_loopback or allow_hosts else None
        app = create_app(gallery, token=token, model=model, hosts=hosts, keep_audio=keep_audio, jobs=jobs)
        opened = app.state.service.gallery
        if not opened.path.exists():
            check_writable(opened.path)
        opened.identify((np.zeros(16000, np.float32), 16000))  # finds damage now, and warms the first call
        shown = "localhost" if bound.is_unspecified else f"[{address}]" if bound.version == 6 else address
        announce(f"Serving {gallery}, with {len(opened):,} enrolled, at http://{shown}:{port}/")
        if given:
            announce("Calls need the token in VOXATOM_TOKEN.")
        else:
            announce(f"Token: {token} (a new one at every start, unless you set VOXATOM_TOKEN)")
            announce(f"Page: http://{shown}:{port}/#token={token}")
        if not bound.is_loopback:
            announce("Other machines can connect, and nothing is encrypted: put a TLS proxy in front.")
        with threadpool_limits(1), suppress(KeyboardInterrupt):
            server_for(app).run([listener])


def server_for(app: FastAPI) -> uvicorn.Server:
    """Requests are not logged: their addresses hold names, and whatever a client puts there by mistake."""
    http = protocol_with_deadline(app.state.service.limits.idle_seconds)
    return uvicorn.Server(
        uvicorn.Config(app, http=http, log_level="warning", access_log=False, server_header=False)
    )


def _bound(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise VoxatomError(f"Cannot listen on {host}, port {port}: {error}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    return listener
