"""Commands that make and describe models."""

from pathlib import Path
from textwrap import fill
from typing import Annotated

from typer import Argument, Option

import voxatom
from voxatom.cli import options
from voxatom.cli.terminal import print_json, running

_NOTES = 2  # that `info` shows without --json


def train(
    corpus: options.CorpusPath,
    out: Annotated[Path, Option(help="The model file to write.")],
    system: Annotated[str, Option(help="A preset (see `voxatom systems`) or a TOML file.")] = "jld-sr",
    dev: Annotated[
        Path | None, Option(help="Other speakers to calibrate on. Else some are set aside.")
    ] = None,
    settings: options.Settings = None,
    configuration: Annotated[
        str | None,
        Option("--config", help="Settings from a file, or thesis, thesis-2003, thesis-front-end or sre12."),
    ] = None,
    cache: Annotated[bool, Option(help="Keep finished work, to resume or share it.")] = True,
    skip_bad: options.SkipBad = False,
    run_commands: options.RunCommands = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Train and calibrate a system on recordings with speaker labels."""
    with running(jobs, scheduler) as run:
        model = voxatom.train(
            voxatom.read_corpus(corpus, run_commands=run_commands),
            system,
            dev=dev and voxatom.read_corpus(dev, run_commands=run_commands),
            out=out,
            settings=settings or (),
            configuration=configuration,
            cache=cache,
            skip_bad=skip_bad,
            **run,
        )
    calibration = "calibrated" if model.is_calibrated else "not calibrated"
    print(f"Wrote {out}: {model.provenance.system}, {calibration}, {out.stat().st_size / 1e6:.1f} MB")


def info(
    model: Annotated[Path | None, Argument(help=options.MODEL)] = None,
    as_json: options.Json = False,
) -> None:
    """Describe a model on one screen: its data, its calibration and its stages."""
    described = voxatom.load(model).info()
    if as_json:
        print_json(described)
        return

    def counted(counts: dict[str, int]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in counts.items())

    def show(text: str, lines: int = 2) -> None:
        print(fill(text, 80, subsequent_indent="  ", max_lines=lines, break_on_hyphens=False))

    show(f"{described['system']}: {described['description']}")
    show(f"Format {described['format']}. Trained on {counted(described['trained_on'])}.")
    calibrated = f"Calibrated on {counted(described['calibrated_on'])}."
    show(calibrated if described["calibrated"] else "Not calibrated: scores are not likelihood ratios.")
    notes, stages = described["notes"], [stage["name"] for stage in described["stages"]]
    for note in notes[-_NOTES:]:  # the last are the calibration's
        show(note, 3)
    show(f"{len(stages)} stages: {', '.join(stages)}", 8)
    more = f"{len(notes) - _NOTES} more notes, " if len(notes) > _NOTES else ""
    show(f"Add --json for {more}each stage's settings and the credits for the data.")


def systems(
    name: Annotated[str | None, Argument(help="Print this preset's TOML, to copy and edit.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the presets, or print one."""
    from voxatom.models.catalogue import locate, read_toml

    if name and as_json:
        print_json({"name": name} | read_toml(locate(name)))
    elif name:
        print(locate(name).read_text(encoding="utf-8"), end="")
    elif as_json:
        print_json([{"name": preset, "description": text} for preset, text in voxatom.presets().items()])
    else:
        for preset, text in voxatom.presets().items():
            print(f"{preset:<20} {text}")


def cache(clear: Annotated[bool, Option("--clear", help="Remove everything in it.")] = False) -> None:
    """Show where training keeps its finished work, or clear that."""
    from voxatom.systems.runtime.cache import Cache, default_folder, size_limit

    kept = Cache(default_folder())
    if clear:
        kept.trim(0)
    print(f"{kept.folder}: {kept.size() / 1e9:.2f} GB of at most {size_limit() / 1e9:g} GB")
