"""Finding a network's file, on disk or on Hugging Face."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from voxatom.errors import LimitError, VoxatomError
from voxatom.pretrained.extra import library

SCHEME = "hf://"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_MOST_BYTES = 1 << 30

log = logging.getLogger(__name__)


def locate(model: str, file: str = "", revision: str = "") -> Path:
    """The ONNX file that a path, a folder or a repository's name means.

    Args:
        file: Which of a folder's or repository's files to take, or "" for its only ONNX file.
        revision: A repository's branch, tag or commit, or "" for its main branch.
    """
    path = Path(model).expanduser()
    if not path.exists():
        return _download(_repository(model), file, revision or "main")
    if revision:
        raise VoxatomError(
            f'"{model}" is on this disk, and only a Hugging Face repository has revisions. '
            f"Remove neural.revision, or write {SCHEME} before the repository's name."
        )
    if path.is_dir():
        return path / _choose(model, _sizes(path), file)
    _check_size(model, path.stat().st_size)
    return path


def _repository(model: str) -> str:
    """The name to send to the hub. A mistyped path would leak there, and might fetch a stranger's network."""
    name = model.removeprefix(SCHEME)
    if not _HUB_NAME.fullmatch(name) or (name == model and name.lower().endswith(".onnx")):
        raise VoxatomError(
            f'There is no file or folder "{model}". Set neural.model to an ONNX file, or to a Hugging Face '
            f'name of the form "{SCHEME}owner/repository".'
        )
    owner, repository = name.split("/")
    if name == model and (near := next(Path().glob(f"*/{repository}"), Path(owner))).exists():
        raise VoxatomError(
            f'There is no file or folder "{model}", though there is "{near.as_posix()}". Correct '
            f'neural.model, or write "{SCHEME}{name}" if you mean a repository on Hugging Face.'
        )
    return name


def _download(name: str, file: str, revision: str) -> Path:
    """List the repository, and fetch only the file that is chosen."""
    hub = library("huggingface_hub")
    try:
        listing = hub.model_info(
            name, revision=revision, files_metadata=True, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT
        )
    except Exception as error:  # The client raises OSError, ValueError and its HTTP library's own errors.
        with suppress(OSError, ValueError):  # what was downloaded before still serves
            wanted = file or "*.onnx"
            kept = Path(
                hub.snapshot_download(name, revision=revision, allow_patterns=wanted, local_files_only=True)
            )
            return kept / _choose(name, _sizes(kept), file)
        raise _explained(error, name, revision) from None
    sizes = {each.rfilename: each.size or 0 for each in listing.siblings or ()}
    chosen, licence = _choose(name, sizes, file), getattr(listing.card_data, "license", None) or "not stated"
    log.info(f"Fetching {chosen} ({sizes[chosen] / 1e6:.0f} MB) from {SCHEME}{name}. Licence: {licence}.")
    try:
        return Path(hub.hf_hub_download(name, chosen, revision=revision))
    except Exception as error:
        raise _explained(error, name, revision) from None


def _explained(error: Exception, name: str, revision: str) -> VoxatomError:
    errors = library("huggingface_hub.errors")
    if isinstance(error, errors.GatedRepoError):  # which is a RepositoryNotFoundError too
        return VoxatomError(
            f'"{name}" is a gated repository. Ask for access at https://huggingface.co/{name}, and then set '
            "HF_TOKEN to a token of that account."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return VoxatomError(f'"{name}" has no branch, tag or commit "{revision}". Check neural.revision.')
    if isinstance(error, errors.RepositoryNotFoundError):
        return VoxatomError(
            f'Hugging Face shows no repository "{name}". Check neural.model, or set HF_TOKEN if the '
            "repository is private."
        )
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    return VoxatomError(
        f'Cannot fetch "{name}" from Hugging Face ({cause}). Check the connection, or download the ONNX file '
        "yourself and set neural.model to its path."
    )


def _sizes(folder: Path) -> dict[str, int]:
    files = (path for path in folder.rglob("*.onnx") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}


def _choose(place: str, sizes: Mapping[str, int], file: str) -> str:
    """The one network that is meant, of the files in a folder or a repository."""
    networks = sorted(name for name in sizes if name.endswith(".onnx"))
    if not networks:
        raise VoxatomError(f"{place} holds no ONNX file. Check neural.model.")
    chosen = [name for name in networks if file in ("", name)]
    if len(chosen) != 1:
        choices = ", ".join(f"{name} ({sizes[name] / 1e6:.1f} MB)" for name in networks)
        held = "several networks" if chosen else f"no {file}"
        raise VoxatomError(f"{place} holds {held}. Set neural.file to one of: {choices}.")
    _check_size(f"{place}/{chosen[0]}", sizes[chosen[0]])
    return chosen[0]


def _check_size(name: str, size: int) -> None:
    if size > _MOST_BYTES:
        raise LimitError(f"{name} is over 1 GiB, far more than a speaker model: check neural.model.")
