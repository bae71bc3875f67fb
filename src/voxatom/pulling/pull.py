"""From a network's name to a calibrated model that is kept under that name."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from voxatom.errors import VoxatomError
from voxatom.files import PathLike, check_output
from voxatom.metrics.costs import Cost
from voxatom.models.catalogue import suggest
from voxatom.models.model import MODEL_FILE, Model
from voxatom.models.names import place_for
from voxatom.models.plan import Settings, parse_settings, read_plan
from voxatom.pretrained.download import fetch, sha256
from voxatom.pretrained.extra import library
from voxatom.pretrained.hub import SCHEME
from voxatom.pretrained.offers import DEFAULT_NETWORK, NETWORKS, SPEECH, Offer
from voxatom.pulling.speech import Clips, read_archive, read_speech
from voxatom.report.forecast import forecast
from voxatom.report.results import Result
from voxatom.stages.embeddings.neural import Neural
from voxatom.systems.graph import ancestry
from voxatom.systems.runtime.cache import Cache, default_folder
from voxatom.systems.runtime.workers import Progress
from voxatom.tasks.corpora import CorpusLike
from voxatom.tasks.train import train

SYSTEM = Path(__file__).with_name("pulled.toml")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pulled:
    """A new model, its file, and its errors on clips of the speakers that it was calibrated on."""

    model: Model
    path: Path
    errors: list[Result]


def pull(
    name: str | None = None,
    *,
    network: PathLike | None = None,
    speech: CorpusLike | None = None,
    out: PathLike | None = None,
    settings: Settings = (),
    force: bool = False,
    skip_bad: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Pulled:
    """Fetch a pretrained network and public speech, and make a calibrated model of them.

    Args:
        name: One of the networks on offer. With `network`, any name to keep the model under.
        network: An ONNX file, a folder or "hf://owner/repository", in place of a network on offer.
        speech: Recordings with speaker labels, or an archive of LibriSpeech, in place of the download.
        out: Write the model to this file, and keep it under no name.
        settings: Changes to the system, such as `{"neural.quantise": False}`.
        force: Replace a model of the same name.
    """
    name = name or (DEFAULT_NETWORK if network is None else re.sub(r"[^\w-]", "-", Path(network).stem))
    if network is None and name.lower() not in NETWORKS:
        raise VoxatomError(
            f'No network "{name}" is on offer. {suggest(name, list(NETWORKS))} For another, give `network=`.'
        )
    path = _free_place(name, force) if out is None else Path(out)
    corpus = None if speech is None else read_speech(speech)
    check_output(path, MODEL_FILE, [network, *(corpus.files() if corpus else ())])
    settings = parse_settings(settings)
    [stage] = (
        node.stage
        for node in ancestry([read_plan(SYSTEM, settings=settings).output])
        if isinstance(node.stage, Neural)
    )
    if stage.model != Neural().model:
        raise VoxatomError("Give the network with `network=`, and not as the setting neural.model.")
    library("onnx"), library("onnxruntime")  # whose absence is better found before a long download
    clips = corpus and Clips.of(corpus, skip_bad=skip_bad)

    wanted = ([NETWORKS[name.lower()]] if network is None else []) + ([SPEECH] if speech is None else [])
    _announce(wanted)
    file = _download(wanted[0], progress) if network is None else _own_network(network, stage)
    clips = clips or Clips.of(read_archive(_download(SPEECH, progress)), skip_bad=skip_bad)

    settings |= {"neural.model": str(file), "neural.file": "", "neural.revision": ""}
    model = train(
        clips.everyone(),
        SYSTEM,
        dev=clips.calibration,
        settings=settings,
        skip_bad=skip_bad,
        jobs=jobs,
        cache=False,
        progress=progress,
    )
    if not model.is_calibrated:
        raise VoxatomError(" ".join(model.provenance.notes))
    model = _described(model, file, Path(network or name).name, wanted)
    model.save(path)
    tests = {"As recorded": clips.test, "Simulated calls": clips.test_by_telephone()}
    errors = [
        forecast({title: model}, test, Cost(), jobs=jobs, progress=progress)[0][0]
        for title, test in tests.items()
    ]
    return Pulled(model, path, errors)


def _free_place(name: str, force: bool) -> Path:
    if (path := place_for(name)).exists() and not force:
        raise VoxatomError(f'"{path.stem}" has been pulled already. To make it again, give `force=True`.')
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _kept(offer: Offer) -> Path:
    """Downloads are kept in the cache, where another pull finds them and `cache --clear` removes them."""
    return Cache.open(default_folder()).path(offer.sha256[:32], "download")


def _announce(offers: Sequence[Offer]) -> None:
    for offer in offers:
        held = _kept(offer).stat().st_size if _kept(offer).exists() else 0
        amount = f"{offer.size / 1e6:.0f} MB" + (f", of which {held / 1e6:.0f} MB is here" if held else "")
        credit = f"By {offer.credit}. Licence: {offer.licence}."
        log.info(f"Fetching {offer.title} ({amount}).\n  {credit}\n  {offer.url}")


def _download(offer: Offer, progress: Progress | None) -> Path:
    def report(held: int) -> None:
        if progress:
            progress(f"Megabytes of {offer.title}", round(held / 1e6), round(offer.size / 1e6))

    fetch(offer, _kept(offer), report)
    return _kept(offer)


def _own_network(network: PathLike, stage: Neural) -> Path:
    """Only a name with the hub's scheme is sent there, so a mistyped folder never is."""
    if not (str(network).startswith(SCHEME) or Path(network).expanduser().exists()):
        raise VoxatomError(
            f'There is no file or folder "{network}". Give an ONNX file, or write a repository on Hugging '
            f'Face as "{SCHEME}owner/repository".'
        )
    [file] = structs.replace(stage, model=str(network)).files()
    structs.replace(stage, model=str(file), revision="").extractor()  # before the speech is downloaded for it
    return file


def _described(model: Model, file: Path, name: str, fetched: Sequence[Offer]) -> Model:
    """A network on offer is known by its bytes, and so gets its credit however it came."""
    digest, made = sha256(file), model.provenance
    known = [offer for offer in NETWORKS.values() if offer.sha256 == digest]
    used = dict.fromkeys([*known, *fetched])
    provenance = replace(
        made,
        description=known[0].title if known else f"The network {name}",
        trained_on=made.calibrated_on,
        notes=[f"The network's file had the SHA-256 {digest}.", *made.notes],
        credits=[f"{offer.title}: {offer.credit}, {offer.licence}" for offer in used],
    )
    return replace(model, provenance=provenance)
