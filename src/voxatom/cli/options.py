"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

CorpusPath = Annotated[
    Path,
    Argument(metavar="CORPUS", help="A table, a Kaldi or Lhotse folder, or a speaker/[session/]file tree."),
]
MODEL = "A model file, or a name from `voxatom models`. Without it, $VOXATOM_MODEL or the built-in model."
ModelPath = Annotated[Path | None, Option("--model", metavar="MODEL", help=MODEL)]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Jobs = Annotated[int | None, Option(min=1, help="Tasks to run at once. Without it, one for each core.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]
SkipBad = Annotated[bool, Option("--skip-bad", help="Go on without unreadable and speechless recordings.")]
RunCommands = Annotated[bool, Option("--run-commands", help="Run the shell commands that the corpus lists.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting, such as ubm.gaussians=512."),
]
Prior = Annotated[float, Option(help="How often the voices are expected to be the same.")]
MissCost = Annotated[float, Option(help="The cost of rejecting the right voice.")]
FalseAlarmCost = Annotated[float, Option(help="The cost of accepting the wrong voice.")]
_EACH = " Give it once for all recordings, or once for each."
Channels = Annotated[list[str] | None, Option("--channel", help="A channel: from 0, or A or B." + _EACH)]
Starts = Annotated[list[float] | None, Option("--start", help="Begin at this second." + _EACH)]
Ends = Annotated[list[float] | None, Option("--end", help="Stop at this second." + _EACH)]
Voices = Annotated[
    list[str] | None,
    Option("--voice", help='One of the voices that diarize lists, or "all" for the whole recording.' + _EACH),
]
