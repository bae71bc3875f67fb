"""Commands that fetch pretrained networks, and list the models that have names."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import voxatom
from voxatom.cli import options
from voxatom.cli.outputs import print_table
from voxatom.cli.terminal import print_json, progress_bar
from voxatom.errors import VoxatomError
from voxatom.pretrained.offers import DEFAULT_NETWORK, NETWORKS


def pull(
    name: Annotated[
        str | None,
        Argument(help=f"{' or '.join(NETWORKS)}; by default {DEFAULT_NETWORK}. With --network, any name."),
    ] = None,
    network: Annotated[
        str | None, Option(help='Use this ONNX file, folder or "hf://owner/repository" as the network.')
    ] = None,
    speech: Annotated[
        Path | None, Option(help="Calibrate on this corpus or LibriSpeech archive, and download no speech.")
    ] = None,
    out: Annotated[Path | None, Option(help="Write the model to this file, and not under a name.")] = None,
    settings: options.Settings = None,
    force: Annotated[bool, Option("--force", help="Replace a model of the same name.")] = False,
    skip_bad: options.SkipBad = False,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Download a pretrained network and public speech, and make a calibrated model of them."""
    for package in ("pretrained", "pulling"):  # which say what they are about to download
        logging.getLogger(f"voxatom.{package}").setLevel(logging.INFO)
    with progress_bar() as progress:
        pulled = voxatom.pull(
            name,
            network=network,
            speech=speech,
            out=out,
            settings=settings or (),
            force=force,
            skip_bad=skip_bad,
            jobs=jobs,
            progress=progress,
        )
    if as_json:
        print_json({"path": str(pulled.path), "errors": {r.name: r.summary() for r in pulled.errors}})
        return
    print(f"Wrote {pulled.path}. Use it with --model {out or pulled.path.stem}.\n")
    figures = ((result.name, result.metrics) for result in pulled.errors)
    print_table(
        [
            ["", "Impostors accepted", "True speakers missed", "EER"],
            *(
                [name, f"{m.false_alarm_rate:.2%}", f"{m.miss_rate:.1%}", f"{m.eer:.1%}"]
                for name, m in figures
            ),
        ],
        "At the default threshold, on the speakers that it was calibrated on, which flatters it:",
    )


def models(as_json: options.Json = False) -> None:
    """List the models that --model takes by name, and the networks that `pull` offers."""
    from voxatom.models.names import model_file, named_models

    kept = named_models()
    try:
        if (default := model_file()) not in kept.values():
            kept[str(default)] = default
    except VoxatomError as error:  # The list is what shows how to mend that.
        logging.getLogger("voxatom").warning(error)
        default = None
    listed: list[dict[str, Any]] = [
        {"name": name, "path": str(path), "default": path == default, "description": _description(path)}
        for name, path in kept.items()
    ]
    listed += [
        {"name": name, "path": None, "default": False, "description": f"{offer.title} ({offer.licence})"}
        for name, offer in NETWORKS.items()
        if name not in kept
    ]
    if as_json:
        print_json(listed)
        return
    width = max(len(entry["name"]) for entry in listed)
    for entry in listed:
        state = "default" if entry["default"] else "ready" if entry["path"] else "not pulled"
        print(f"{entry['name']:<{width}}  {state:<10}  {entry['description']}")


def _description(path: Path) -> str:
    """Or what is wrong with the file, since one damaged model should not hide the rest."""
    from voxatom.models.model import read_provenance

    try:
        return read_provenance(path).description
    except VoxatomError as error:
        return str(error)
