"""A gallery's file, its model and its roster, kept in step."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from voxatom.gallery.admission import Trust, admit
from voxatom.gallery.database import Database
from voxatom.gallery.errors import ConflictError, NotEnrolledError
from voxatom.gallery.recordings import Voices
from voxatom.gallery.results import Enrolled
from voxatom.gallery.roster import Roster
from voxatom.gallery.tables import Tables
from voxatom.models.model import Model, load


def extract_alike(one: Model, other: Model) -> bool:
    """Whether two models make the same values of a recording, as they do if only calibration differs."""
    first, second = ({(leaf.name, leaf.key) for leaf in model.output.leaves} for model in (one, other))
    return first == second


class Store:
    """Transactions, one at a time in this process. The model is read only when it is needed or has changed.

    Args:
        first_model: The model to use until the gallery is made. None is the built-in one.
    """

    def __init__(self, path: Path, first_model: Model | None) -> None:
        self.database, self.first_model = Database(path), first_model
        self._lock = threading.RLock()
        self._loaded: tuple[str | None, Model, Roster] | None = None

    @property
    def model(self) -> Model:
        with self.reading() as tables:
            return self.current(tables)[0]

    @contextmanager
    def reading(self) -> Iterator[Tables]:
        with self._lock, self.database.reading() as connection:
            yield Tables(connection)

    @contextmanager
    def writing(self, model: Model) -> Iterator[Tables]:
        """Change the gallery, or make it with this model."""
        with self._lock, self.database.writing() as connection:
            tables = Tables(connection)
            if tables.model_checksum() is None:
                tables.set_model(model.to_bytes())
                self._loaded = tables.model_checksum(), model, Roster(model.output)
            yield tables

    @contextmanager
    def changing(self) -> Iterator[Tables]:
        """Change a gallery that exists, and erase whatever the change deletes or replaces."""
        if not self.database.exists:
            raise NotEnrolledError("Nobody is enrolled yet.")
        with self._lock, self.database.writing(erasing=True) as connection:
            yield Tables(connection)

    def admit(self, voices: Voices, extracted_by: Model, trust: Trust) -> list[Enrolled]:
        """Check and add a batch, in a transaction of its own."""
        with self.writing(extracted_by) as tables:
            return admit(tables, self.roster(tables, extracted_by), voices, trust)

    def roster(self, tables: Tables, extracted_by: Model) -> Roster:
        """Values are extracted outside any transaction, so the model that made them is checked here."""
        model, roster = self.current(tables)
        if not extract_alike(model, extracted_by):
            raise ConflictError(f"{self.database.path} got another model during this call. Try again.")
        return roster

    def current(self, tables: Tables) -> tuple[Model, Roster]:
        checksum = tables.model_checksum()
        if self._loaded is None or self._loaded[0] != checksum:
            model = load(self.first_model if checksum is None else tables.model())
            self._loaded = checksum, model, Roster(model.output)
        return self._loaded[1:]
