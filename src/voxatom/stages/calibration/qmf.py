"""Quality measure functions (QMFs): what the fusion is told about a trial besides its scores."""

from dataclasses import dataclass

import numpy as np

from voxatom.arrays import Floats, Indices, Mask
from voxatom.systems.rows import Rows
from voxatom.systems.stage import Pairs

_QUIET_SNR = 22


@dataclass(frozen=True)
class Fault:
    """How far a column of `Rows` has gone from `harmless` toward `worst`, in its own units."""

    measure: str
    harmless: float
    worst: float

    def __call__(self, rows: Rows) -> Floats:
        span = self.worst - self.harmless
        return np.clip(np.sign(span) * (getattr(rows, self.measure) - self.harmless), 0, abs(span))


def audio_faults(low: float, high: float) -> tuple[Fault, ...]:
    """Noise, echo, how much of the band from `low` to `high` Hz is lacking, and marks of processing."""
    return (
        Fault("clarity", 8, -20),
        Fault("snr", 30, -10),
        Fault("retained", 1, 0),
        Fault("ripple", 0.5, 1.8),
        Fault("low_edge", low, 24_000),
        Fault("bandwidth", high, 0),
        Fault("holes", 0.005, 0.06),
        Fault("clipping", 0, 0.1),
        Fault("variety", 1, -1),
    )


@dataclass(frozen=True)
class Qmfs:
    """The fusion's weights belong to these functions, so a model stores them.

    Attributes:
        short, long: The seconds of speech at which brevity, and length, are one half.
        telephone_hertz: What a telephone's gentlest filter lets through.
        cautious_from: The seconds of speech from which `Calibrate.caution` counts.
        room: The ripple over which `Calibrate.room_caution` comes to count in full.
    """

    faults: tuple[Fault, ...]
    short: float = 4
    long: float = 15
    telephone_hertz: float = 6000
    cautious_from: float = 30
    room: Fault = Fault("ripple", 0.7, 1.1)

    def __call__(self, models: Rows, tests: Rows, pairs: Pairs, context: Floats | None = None) -> Floats:
        """The lesser and greater of the two sides' measures, counts of recordings and models, and context."""
        sides = self._of_side(models)[pairs.models], self._of_side(tests)[pairs.tests]
        columns = [np.minimum(*sides), np.maximum(*sides), 1 / models.count[pairs.models]]
        context = np.empty((len(pairs), 0)) if context is None else context
        if self.faults:
            # A channel that both sides share stands out more as they grow longer, just as a voice does.
            ours, theirs = (rows.seconds / (rows.seconds + self.long) for rows in (models, tests))
            length = np.sqrt(ours[pairs.models] * theirs[pairs.tests])[:, None]
            columns += [length, length * np.minimum(*sides)[:, 1:], length * context]
        if uses_known_targets(models, pairs):
            columns.append(np.full(len(pairs), np.log(len(models))))
        return np.column_stack([*columns, context])

    def from_faults(self, columns: int) -> Mask:
        """Which of so many QMFs depend on the faults."""
        side = [False, *[True] * len(self.faults)]
        return np.array([*side, *side, False, False, *side[1:], *[False] * columns])[:columns]

    def telephone_sides(self, models: Rows, tests: Rows, pairs: Pairs) -> Indices:
        """How many of each trial's sides lack the wide band."""
        ours, theirs = (1 - (rows.bandwidth >= self.telephone_hertz) for rows in (models, tests))
        return ours[pairs.models] + theirs[pairs.tests]

    def exposure_to_channels(self, models: Rows, tests: Rows, pairs: Pairs) -> Floats:
        """With both sides degraded, from 0 up to nearly 1 by the length of the longer side."""
        longest = np.maximum(models.seconds[pairs.models], tests.seconds[pairs.tests])
        exposure = 1 - self.cautious_from / np.maximum(longest, self.cautious_from)
        return self.both_degraded(models, tests, pairs) * exposure

    def exposure_to_rooms(self, models: Rows, tests: Rows, pairs: Pairs) -> Floats:
        """From 0 to 1, by the side with less ripple."""
        ours, theirs = (
            self.room(rows.filled(0)) / (self.room.worst - self.room.harmless) for rows in (models, tests)
        )
        return np.minimum(ours[pairs.models], theirs[pairs.tests])

    def both_degraded(self, models: Rows, tests: Rows, pairs: Pairs) -> Mask:
        """Which trials have noise, a room's ripple or a telephone's band on both sides."""
        noisy = (models.snr < _QUIET_SNR)[pairs.models] & (tests.snr < _QUIET_SNR)[pairs.tests]
        echoing = self.exposure_to_rooms(models, tests, pairs) > 0
        return noisy | echoing | (self.telephone_sides(models, tests, pairs) == 2)

    def _of_side(self, rows: Rows) -> Floats:
        measured = rows.filled(0)
        return np.column_stack(
            [self.short / (self.short + rows.seconds), *(f(measured) for f in self.faults)]
        )


def uses_known_targets(models: Rows, pairs: Pairs) -> bool:
    return pairs.known_targets and len(models) > 1
