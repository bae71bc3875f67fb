"""The command line. Commands import what they need when they run, so that help is instant."""

import atexit
import gc
import logging
import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

from voxatom.cli import (
    augment,
    corpora,
    diarization,
    evaluation,
    experiments,
    gallery,
    models,
    pulling,
    recognition,
    speakers,
)
from voxatom.cli.terminal import with_flags
from voxatom.errors import VoxatomError
from voxatom.version import __version__

_STOPS = ("SIGTERM", "SIGHUP", "SIGBREAK")

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (
    recognition.compare,
    gallery.enroll,
    gallery.verify,
    gallery.identify,
    diarization.diarize,
    gallery.serve,
    pulling.pull,
    pulling.models,
    recognition.score,
    evaluation.calibrate,
    evaluation.fuse,
    experiments.experiment,
    corpora.check,
    corpora.features,
    corpora.embed,
    models.train,
    augment.augment,
    models.info,
    models.systems,
    models.cache,
):
    app.command()(command)
app.command("eval")(evaluation.evaluate)
app.add_typer(speakers.app, name="speakers")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"voxatom {__version__}")
        raise typer.Exit


@app.callback()
def _voxatom(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Speaker recognition with calibrated likelihood ratios."""


def main() -> None:
    """Exit with 2 on every error, since 1 is a decision."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # for names in any locale
    notes = logging.StreamHandler()
    notes.setFormatter(_Notes())
    logging.getLogger("voxatom").addHandler(notes)
    logging.getLogger("voxatom.jit").setLevel(logging.INFO)  # says when the first run is compiling
    for stop in signal.Signals:
        if stop.name in _STOPS and signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, _interrupt)
    atexit.register(gc.freeze)  # or leaving would spend a tenth of a second on numba's objects
    try:
        app(prog_name="voxatom")
    except VoxatomError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
    except MemoryError:
        _fail("Out of memory. Use fewer --jobs, or smaller sizes.")
    except Exception:
        logging.getLogger("voxatom").exception("This is a fault in voxatom. Please report it.")
        sys.exit(2)


class _Notes(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return with_flags(super().format(record))


def _interrupt(stop: int, _: object) -> None:
    """Stop as on Ctrl-C, which removes drafts. A closing terminal signals twice, and once is enough."""
    signal.signal(stop, signal.SIG_IGN)
    raise KeyboardInterrupt


def _fail(message: str) -> None:
    with suppress(OSError):  # The terminal may be gone.
        print(f"Error: {with_flags(message)}", file=sys.stderr)
    sys.exit(2)
