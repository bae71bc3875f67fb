"""What is known about each recording as it passes through a system."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from voxatom.arrays import Floats, Indices, Labels, Mask, group_sums, is_one_each, members


@dataclass(frozen=True)
class Rows:
    """Columns of labels and measurements, one entry for each recording.

    An unknown label is empty, and a measure that no stage has taken is NaN.

    Attributes:
        copy: Which of the data set's copies the row is from. By custom, 0 is the original.
        count: How many recordings were pooled into the row.
        seconds: Of speech.
        snr: Decibels of speech over the noise between words.
        low_edge, bandwidth: The lowest and highest frequency that carry speech, in Hz.
        clipping: The share of samples that are flattened at the extremes.
        clarity: The voice detector's mean log odds: near 8 for clean speech, and less in noise or echo.
        ripple: Decibels of the fine pattern that a room puts on the spectrum: 0.3 close up, over 1 from afar.
        holes: The share of cliffs in the spectrum: under 0.01, unless a codec or denoiser has cut parts out.
        gating: How often in a second of speech the sound falls silent, as a noise gate makes it.
        tone: Decibels by which a steady tone stands out of the speech's spectrum.
        fingerprint: Of the first recording's opening, to find audio that another has too.
        variety: How widely the frames range over a UBM's sounds: near 0.8 for speech, and 0 for a tune.
        retained: The vector's length once its channel part is weakened: less in noise or echo.
        problem: Why the recording cannot be used, or empty.
    """

    id: Labels
    speaker: Labels
    session: Labels
    gender: Labels
    condition: Labels
    problem: Labels
    copy: Indices
    count: Indices
    seconds: Floats
    snr: Floats
    low_edge: Floats
    bandwidth: Floats
    clipping: Floats
    clarity: Floats
    ripple: Floats
    holes: Floats
    gating: Floats
    tone: Floats
    fingerprint: Labels
    variety: Floats
    retained: Floats

    @classmethod
    def of(cls, size: int = 1, **columns: Any) -> "Rows":
        """Rows with the given columns, or one value for a whole column. Others are blank."""
        whole = _BLANK | columns
        return cls(
            **{name: np.full(size, v) if np.isscalar(v) else np.asarray(v) for name, v in whole.items()}
        )

    @classmethod
    def from_stored(cls, size: int, **columns: Any) -> "Rows":
        """The same for columns from a file, where zero means "not measured" in those that are never zero."""
        rows = cls.of(size, **columns)
        return replace(rows, **{n: np.where((c := getattr(rows, n)) == 0, np.nan, c) for n in _NEVER_ZERO})

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, chosen: slice | Indices | Mask) -> "Rows":
        return Rows(**{name: column[chosen] for name, column in self.columns().items()})

    def columns(self) -> dict[str, Any]:
        return dict(vars(self))

    def matching(self, labels: Mapping[Any, str | int | list[str | int]]) -> Mask:
        """Which rows have all these labels, such as `{"gender": "f"}`."""
        mask = np.ones(len(self), bool)
        for name, label in labels.items():
            mask &= np.isin(getattr(self, name), label)
        return mask

    def covers(self, low: float, high: float) -> Mask:
        """Which rows carry speech all the way from `low` to `high` Hz."""
        return (self.low_edge <= low) & (self.bandwidth >= high)

    def filled(self, value: float) -> "Rows":
        """The same rows, with this value for every measure that was not taken."""
        measures = np.array([getattr(self, name) for name in _AVERAGED])
        return replace(
            self, **dict(zip(_AVERAGED, np.where(np.isnan(measures), value, measures), strict=True))
        )

    def completed(self, others: Sequence["Rows"]) -> "Rows":
        """With the measures that other stages took of the same recordings, where these rows lack them."""
        found = {}
        for name in _OF_LATER_STAGES if others else ():
            columns = (getattr(rows, name) for rows in (self, *others))
            found[name] = next((c for c in columns if not np.isnan(c).all()), getattr(self, name))
        return replace(self, **found) if found else self

    def anonymous(self) -> "Rows":
        """The same rows without the names of people or files, for storing in a model."""
        return replace(self, **dict.fromkeys(("id", "speaker", "session", "problem"), np.full(len(self), "")))

    def pooled(self, groups: Indices) -> "Rows":
        """One row for each of the groups 0, 1, 2...: the first's labels, and means by seconds of speech."""
        if is_one_each(groups):
            return self
        weights = self.seconds + 1e-9
        measured: dict[str, Any] = {n: _measured_means(getattr(self, n), groups, weights) for n in _AVERAGED}
        measured["count"] = np.bincount(groups, self.count).astype(np.int64)
        measured["seconds"] = group_sums(self.seconds, groups)
        return Rows(**self[np.array([rows[0] for rows in members(groups)])].columns() | measured)


_AVERAGED = (
    "snr",
    "low_edge",
    "bandwidth",
    "clipping",
    "clarity",
    "ripple",
    "holes",
    "gating",
    "tone",
    "variety",
    "retained",
)
_OF_LATER_STAGES = ("variety", "retained")
_NEVER_ZERO = ("clarity", "variety", "retained")
_BLANK: dict[str, Any] = (
    dict.fromkeys(("id", "speaker", "session", "gender", "condition", "problem"), "")
    | dict.fromkeys(_AVERAGED, np.nan)
    | {"copy": 0, "count": 1, "seconds": 0.0, "fingerprint": b""}
)


def _measured_means(values: Floats, groups: Indices, weights: Floats) -> Floats:
    """Each group's weighted mean of the values that are not NaN, or NaN if it has none."""
    missing = np.isnan(values)
    with np.errstate(invalid="ignore"):
        return group_sums(np.where(missing, 0, values * weights), groups) / group_sums(
            weights * ~missing, groups
        )
