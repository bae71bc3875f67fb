"""Every query of a gallery, within one transaction."""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from voxatom.data.text import quoted
from voxatom.gallery.errors import DamageError, NotEnrolledError
from voxatom.gallery.format_1 import SpeakerRows
from voxatom.gallery.layout import BUCKET_DIGITS, PADDING, pragma, typed_rows
from voxatom.gallery.names import folded
from voxatom.gallery.recordings import Recording, decode
from voxatom.gallery.register import Register
from voxatom.gallery.results import RecordingInfo, Speaker
from voxatom.gallery.sketches import sketch


class Holdings(NamedTuple):
    """A speaker's number, and the id and checksum of each of their recordings."""

    speaker: int
    recordings: tuple[tuple[str, int], ...]


def model_checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _checksum(speaker: int, recording: Recording) -> int:
    """It covers the owner too, so that damage cannot give one speaker another's voice."""
    return zlib.crc32(recording.values, speaker)


class Tables:
    """Speakers are given by number, except where a name is looked up."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.register = (SpeakerRows if pragma(connection, "user_version") == 1 else Register)(connection)

    def model_checksum(self) -> str | None:
        """None only while the gallery is being made."""
        found = self._value("SELECT checksum FROM model")
        if found is None and self.count():
            raise DamageError("its model is missing. Restore a backup")
        return found

    def model(self) -> bytes:
        content = self._value("SELECT CAST(content AS BLOB) FROM model")
        if model_checksum(content or b"") != self.model_checksum():
            raise DamageError("its model fails its checksum. Restore a backup")
        return content

    def set_model(self, content: bytes) -> None:
        self.connection.execute("DELETE FROM model")
        self.connection.execute("INSERT INTO model VALUES (?, ?)", (model_checksum(content), content))

    def count(self) -> int:
        return len(self.register.names)

    def find(self, name: str) -> int | None:
        return self.register.numbers.get(name)

    def require(self, name: str) -> int:
        if (speaker := self.find(name)) is None:
            raise NotEnrolledError(self.absence(name))
        return speaker

    def absence(self, name: str) -> str:
        """Says that a name is not enrolled, and which was perhaps meant."""
        if other := self.register.look_alike(name):
            return f"Nobody is enrolled as {quoted(name)}, but {quoted(other)} exists. Spell it that way."
        return f"Nobody is enrolled as {quoted(name)}. Check the list of speakers."

    def name(self, speaker: int) -> str:
        if speaker not in self.register.names:
            raise DamageError("a speaker is missing. Restore a backup")
        return self.register.names[speaker]

    def matching(self, search: str) -> list[int]:
        """In order of name, the speakers whose names hold this text, in any case."""
        wanted, numbers = folded(search), self.register.numbers
        return [numbers[name] for name in sorted(numbers) if not wanted or wanted in folded(name)]

    def owners(self, recording: str) -> list[int]:
        query = "SELECT speaker FROM recordings WHERE bucket = ? AND id = ?"
        return [speaker for (speaker,) in self._rows(query, (int,), recording[:BUCKET_DIGITS], recording)]

    def describe(self, speaker: int) -> Speaker:
        rows = self._own(
            speaker, "id, label, round(seconds, 2), added, typeof(audio)", (str, str, float, str, str)
        )
        recordings = [RecordingInfo(row[0], row[1], row[2], row[3], row[4] == "blob") for row in rows]
        return Speaker.of(self.name(speaker), recordings)

    def lacking_audio(self) -> set[int]:
        """The speakers who have a recording whose audio was not kept."""
        query = "SELECT speaker FROM recordings WHERE typeof(audio) != 'blob'"
        return {speaker for (speaker,) in self._rows(query, (int,))}

    def holdings(self, speaker: int) -> Holdings:
        return Holdings(speaker, tuple(self._own(speaker, "id, checksum", (str, int))))

    def recordings(self, speaker: int) -> list[Recording]:
        """Without their audio."""
        if not (recordings := list(self._recordings(speaker, "NULL"))):
            raise DamageError("a speaker's recordings are missing. Restore a backup")
        return recordings

    def recordings_with_audio(self, speaker: int) -> Iterator[Recording]:
        """One at a time, as audio is large."""
        return self._recordings(speaker, "audio")

    def audio(self, speaker: int, recording: str) -> bytes | None:
        return self._value("SELECT audio FROM recordings WHERE speaker = ? AND id = ?", speaker, recording)

    def add(self, name: str, recordings: Iterable[Recording]) -> tuple[int, int]:
        """Give a speaker, new or not, more recordings, and count the new ones and the repeated ones.

        A repeated recording can only gain its audio.
        """
        speaker = self.find(name) or self.register.next_number()
        known = dict(self._own(speaker, "id, number", (str, int)))
        added = repeated = 0
        for one in recordings:
            if one.id not in known:
                known[one.id] = self._insert(speaker, one)
                added += 1
                continue
            repeated += 1
            if one.audio:
                query = "UPDATE recordings SET audio = ? WHERE number = ? AND typeof(audio) != 'blob'"
                self.connection.execute(query, (one.audio, known[one.id]))
        self.register.put(speaker, name, self._sketch(speaker))
        return added, repeated

    def remove(self, speaker: int) -> None:
        self.connection.execute("DELETE FROM recordings WHERE speaker = ?", (speaker,))
        self.register.drop(speaker)

    def remove_recordings(self, speaker: int, ids: Sequence[str]) -> None:
        """The speaker goes with their last recording."""
        self.connection.executemany(
            "DELETE FROM recordings WHERE speaker = ? AND id = ?", [(speaker, one) for one in ids]
        )
        if self._value("SELECT 1 FROM recordings WHERE speaker = ?", speaker):
            self.register.put(speaker, sketch=self._sketch(speaker))
        else:
            self.remove(speaker)

    def remove_everyone(self) -> None:
        self.connection.execute("DELETE FROM recordings")
        self.connection.execute("DELETE FROM register")
        self.register = Register(self.connection)

    def _insert(self, speaker: int, one: Recording) -> int | None:
        described = one.id, one.label, one.seconds, one.added, _checksum(speaker, one)
        return self.connection.execute(
            f"INSERT INTO recordings VALUES (NULL, ?, ?, {PADDING}, ?, ?, ?, ?, ?, ?, ?)",
            (speaker, one.id[:BUCKET_DIGITS], *described, one.values, one.audio),
        ).lastrowid

    def _recordings(self, speaker: int, audio: str) -> Iterator[Recording]:
        types = int, str, str, float, str, bytes, bytes | None
        for checksum, *columns in self._own(
            speaker, f"checksum, id, label, seconds, added, leaves, {audio}", types
        ):
            recording = Recording(*columns)
            if _checksum(speaker, recording) != checksum:
                raise DamageError(
                    f"recording {recording.id} of {quoted(self.name(speaker))} fails its checksum. "
                    "Remove that recording, or restore a backup"
                )
            yield recording

    def _sketch(self, speaker: int) -> bytes:
        return sketch(decode(self.recordings(speaker))).bits.tobytes()

    def _own(self, speaker: int, columns: str, types: tuple[Any, ...]) -> Iterator[Any]:
        """Some columns of a speaker's recordings, the oldest first."""
        return self._rows(
            f"SELECT {columns} FROM recordings WHERE speaker = ? ORDER BY number", types, speaker
        )

    def _rows(self, query: str, types: tuple[Any, ...], *parameters: object) -> Iterator[Any]:
        return typed_rows(self.connection, query, types, *parameters)

    def _value(self, query: str, *parameters: object) -> Any:
        row = self.connection.execute(query, parameters).fetchone()
        return row and row[0]
