"""Fetching a pinned file over HTTP, from where an earlier attempt stopped."""

import hashlib
from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.request import Request, urlopen

from voxatom.errors import VoxatomError
from voxatom.pretrained.offers import Offer
from voxatom.version import __version__

_CHUNK = 1 << 20
_TIMEOUT_SECONDS = 60


def fetch(offer: Offer, path: Path, report: Callable[[int], None]) -> None:
    """Make `path` hold the offer's very bytes. A broken transfer is taken up again while that gains any.

    Args:
        report: Is told how many bytes are there.
    """
    path.touch()
    while (held := path.stat().st_size) < offer.size:
        cause: object = "the connection closed early"
        try:
            _transfer(offer, path, held, report)
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
        if path.stat().st_size == held:
            raise VoxatomError(
                f"Cannot download {offer.url} ({cause}). Run the command again to resume, set "
                f"{offer.site.variable} to a mirror, or fetch the file yourself and give its path."
            )
    if sha256(path) != offer.sha256:
        path.unlink(missing_ok=True)
        raise VoxatomError(
            f"What came from {offer.url} has the wrong SHA-256, and was removed. Run the command again, or "
            f"set {offer.site.variable} to another mirror."
        )


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _transfer(offer: Offer, path: Path, held: int, report: Callable[[int], None]) -> None:
    """Each byte is written at its own place, so two runs at once do not spoil the file."""
    request = Request(offer.url, headers={"Range": f"bytes={held}-", "User-Agent": f"voxatom/{__version__}"})
    with urlopen(request, timeout=_TIMEOUT_SECONDS) as response, path.open("r+b") as file:
        start = file.seek(held if response.status == HTTPStatus.PARTIAL_CONTENT else 0)
        if response.length not in (None, offer.size - start):
            raise ValueError(f"it has {start + response.length:,} bytes, and not {offer.size:,}")
        while chunk := response.read1(min(_CHUNK, offer.size - file.tell())):
            file.write(chunk)
            report(file.tell())
