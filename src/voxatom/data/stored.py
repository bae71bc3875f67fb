"""Where one utterance's precomputed features or vector are kept."""

from pathlib import Path

import msgspec

SINGLE_SUFFIXES = (".htk", ".mfc", ".mfcc", ".plp", ".fbk", ".npy")
"""Files that hold one utterance's array."""

MEASURES = ("seconds", "snr", "low_edge", "bandwidth", "clipping", "clarity", "ripple")
"""What calibration knows of a recording, and so what is kept beside its array."""


class Stored(msgspec.Struct, frozen=True, gc=False):
    """An array that `archives.loading.load` reads when it is needed.

    Attributes:
        form: "ark", "npz" or "parquet", or "" for a file that holds just this array.
        key: Its offset, member or row in the file.
        part: The rows and columns to keep.
        measures: Those of `MEASURES` that are known, by name.
        made_by: The digest of the stage that made it, if voxatom did.
    """

    path: Path
    form: str = ""
    key: int | str = 0
    part: tuple[tuple[int, int | None], ...] = ()
    measures: tuple[tuple[str, float], ...] = ()
    made_by: str = ""
