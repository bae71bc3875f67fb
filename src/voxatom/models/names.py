"""Which file a model's name means: the built-in one, or one that `pull` has kept."""

import os
import re
from pathlib import Path

from voxatom.errors import VoxatomError
from voxatom.files import PathLike
from voxatom.pretrained.offers import NETWORKS

BUILT_IN = Path(__file__).with_name("built-in.voxatom")

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")


def home() -> Path:
    """Where pulled models are kept: $VOXATOM_HOME, or else `voxatom` in the user's data folder."""
    if chosen := os.environ.get("VOXATOM_HOME"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "voxatom"


def named_models() -> dict[str, Path]:
    kept = sorted(path for path in home().glob("*.voxatom") if _NAME.fullmatch(path.stem))
    return {BUILT_IN.stem: BUILT_IN} | {path.stem: path for path in kept if path.stem != BUILT_IN.stem}


def place_for(name: str) -> Path:
    """The file in which a model is kept under this name."""
    if not _NAME.fullmatch(name.lower()) or name.lower() == BUILT_IN.stem:
        raise VoxatomError(
            f'"{name}" cannot name a pulled model. Use letters, digits, "-" and "_", and not "built-in".'
        )
    return home() / f"{name.lower()}.voxatom"


def default_model() -> str | None:
    """What $VOXATOM_MODEL puts in the place of the built-in model, if anything."""
    return os.environ.get("VOXATOM_MODEL", "").strip() or None


def model_file(model: PathLike | None = None) -> Path:
    """The file that a path, a name or no choice at all means. A file that exists comes before a name."""
    if (meant := default_model() if model is None else model) is None:
        return BUILT_IN
    if os.path.isfile(path := os.path.expanduser(meant)):  # noqa: PTH111, PTH113 (Path's can raise)
        return Path(path)
    name, known = str(meant).lower(), named_models()
    if name in known:
        return known[name]
    place = f"VOXATOM_MODEL is {meant}" if model is None else meant
    if name in NETWORKS:
        raise VoxatomError(f"{place}: that model has not been pulled. `voxatom pull {name}` fetches it.")
    raise VoxatomError(
        f"{place}: there is no such model file, and no model of that name. Give a file that `voxatom train` "
        f"or `voxatom pull` made, or one of: {', '.join(known)}."
    )
