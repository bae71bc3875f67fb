"""Speaker recognition with calibrated likelihood ratios.

Each public name is imported when it is first used, so that `import voxatom` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from voxatom.version import __version__ as __version__

if TYPE_CHECKING:
    from voxatom.audio.source import as_source as as_source
    from voxatom.data.corpus import read_corpus as read_corpus
    from voxatom.errors import AudioError as AudioError
    from voxatom.errors import LimitError as LimitError
    from voxatom.errors import VoxatomError as VoxatomError
    from voxatom.experiments.running import experiment as experiment
    from voxatom.gallery.gallery import Gallery as Gallery
    from voxatom.models.catalogue import presets as presets
    from voxatom.models.model import Model as Model
    from voxatom.models.model import load as load
    from voxatom.pulling.pull import pull as pull
    from voxatom.report.comparison import compare as compare
    from voxatom.report.evaluation import evaluate as evaluate
    from voxatom.report.turns import evaluate_turns as evaluate_turns
    from voxatom.tasks.augment import augment as augment
    from voxatom.tasks.check import check as check
    from voxatom.tasks.compare import Verdict as Verdict
    from voxatom.tasks.conversation import Diarization as Diarization
    from voxatom.tasks.diarize import diarize as diarize
    from voxatom.tasks.embed import embed as embed
    from voxatom.tasks.embed import extract_features as extract_features
    from voxatom.tasks.score import score as score
    from voxatom.tasks.train import recalibrate as recalibrate
    from voxatom.tasks.train import train as train

_HOMES = {
    "AudioError": "errors",
    "Diarization": "tasks.conversation",
    "Gallery": "gallery.gallery",
    "LimitError": "errors",
    "Model": "models.model",
    "Verdict": "tasks.compare",
    "VoxatomError": "errors",
    "as_source": "audio.source",
    "augment": "tasks.augment",
    "check": "tasks.check",
    "compare": "report.comparison",
    "diarize": "tasks.diarize",
    "embed": "tasks.embed",
    "evaluate": "report.evaluation",
    "evaluate_turns": "report.turns",
    "experiment": "experiments.running",
    "extract_features": "tasks.embed",
    "load": "models.model",
    "presets": "models.catalogue",
    "pull": "pulling.pull",
    "read_corpus": "data.corpus",
    "recalibrate": "tasks.train",
    "score": "tasks.score",
    "train": "tasks.train",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'voxatom' has no attribute {name!r}")
    return getattr(import_module(f"voxatom.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
