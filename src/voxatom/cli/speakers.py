"""Commands that look after a gallery's speakers."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import voxatom
from voxatom.cli import options
from voxatom.cli.gallery import Force, GalleryPath, Name, print_speakers, shown
from voxatom.cli.terminal import print_json, progress_bar
from voxatom.errors import VoxatomError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="List and change a gallery's speakers.")

Chosen = Annotated[list[str] | None, Argument(metavar="[NAME]...", help="Only these speakers.")]


def _opened(gallery: Path) -> "voxatom.Gallery":
    return voxatom.Gallery(gallery, must_exist=True)


@app.command("list")
def list_speakers(gallery: GalleryPath, as_json: options.Json = False) -> None:
    """List everyone who is enrolled."""
    opened = _opened(gallery)
    print_speakers(opened.speakers(), as_json)
    if advice := opened.upgrade_advice():
        logging.getLogger("voxatom").warning(advice)


@app.command()
def show(name: Name, gallery: GalleryPath, as_json: options.Json = False) -> None:
    """List a speaker's recordings."""
    speaker = _opened(gallery).speaker(name)
    if as_json:
        print_json(speaker.to_dict())
        return
    print_speakers([speaker], as_json)
    for one in speaker.recordings:
        kept = ", audio kept" if one.has_audio else ""
        print(f"{one.id}  {one.added}  {one.speech_seconds:6.1f} s  {shown(one.label)}{kept}")


@app.command()
def rename(
    name: Name,
    to: Annotated[str, Argument(metavar="NEW", help="Their new name.")],
    gallery: GalleryPath,
    force: Force = False,
) -> None:
    """Give a speaker another name."""
    _opened(gallery).rename(name, to, force=force)
    print(f"Renamed {shown(name)} to {shown(to)}.")


@app.command()
def merge(
    name: Annotated[str, Argument(metavar="NAME", help="The name to drop.")],
    into: Annotated[str, Argument(metavar="INTO", help="The name that takes its recordings.")],
    gallery: GalleryPath,
    force: Force = False,
    as_json: options.Json = False,
) -> None:
    """Join two names for one voice."""
    print_speakers([_opened(gallery).merge(name, into, force=force)], as_json)


@app.command()
def remove(
    names: Annotated[list[str], Argument(metavar="NAME...", help="The speakers to erase.")],
    gallery: GalleryPath,
    recordings: Annotated[
        list[str] | None,
        Option("--recording", metavar="ID", help="Erase only this recording. `show` gives the ids."),
    ] = None,
) -> None:
    """Erase speakers, or some of one speaker's recordings, leaving no trace in the file."""
    opened = _opened(gallery)
    if not recordings:
        opened.remove(*names)
    elif len(names) == 1:
        opened.remove_recordings(names[0], *recordings)
    else:
        raise VoxatomError("With --recording, give one name.")
    for name in names:
        if name in opened:
            print_speakers([opened.speaker(name)], as_json=False)
        else:
            print(f"Removed {shown(name)}.")


@app.command()
def export(
    file: Annotated[Path, Argument(metavar="FILE", help="The new gallery file to write.")],
    gallery: GalleryPath,
    names: Chosen = None,
    as_json: options.Json = False,
) -> None:
    """Copy speakers into a new gallery file, with the model that they need."""
    print_speakers(_opened(gallery).export(file, names or ()), as_json)


@app.command("import")
def import_speakers(
    file: Annotated[Path, Argument(metavar="FILE", help="Another gallery, or an export.")],
    gallery: GalleryPath,
    names: Chosen = None,
    force: Force = False,
    as_json: options.Json = False,
) -> None:
    """Enrol the speakers of another gallery."""
    print_speakers(voxatom.Gallery(gallery).import_from(file, names or (), force=force), as_json)


@app.command()
def recalibrate(
    corpus: options.CorpusPath,
    gallery: GalleryPath,
    skip_bad: options.SkipBad = False,
    run_commands: options.RunCommands = False,
    jobs: options.Jobs = None,
) -> None:
    """Fit the gallery's calibration to labelled recordings. Nobody has to enrol again."""
    opened, labelled = _opened(gallery), voxatom.read_corpus(corpus, run_commands=run_commands)
    with progress_bar() as progress:
        model = voxatom.recalibrate(opened.model, labelled, skip_bad=skip_bad, jobs=jobs, progress=progress)
    opened.rebuild(model)
    print(f"Calibrated {gallery} on {model.provenance.calibrated_on['speakers']:,} speakers.")


@app.command()
def rebuild(
    gallery: GalleryPath,
    model: options.ModelPath = None,
    force: Annotated[bool, Option("--force", help="Go ahead even if that drops a recalibration.")] = False,
) -> None:
    """Change the gallery's model. Unless only the calibration differs, this needs the kept audio."""
    from voxatom.models.names import default_model

    opened = _opened(gallery)
    with progress_bar() as progress:
        opened.rebuild(model, force=force, progress=progress)
    name = model or default_model() or "the built-in model"
    print(f"{gallery} now uses {name}, for {len(opened):,} speakers.")
