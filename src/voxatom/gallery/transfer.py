"""Moving speakers to another gallery, or to another model."""

from collections.abc import Sequence
from pathlib import Path

from voxatom.data.text import quoted
from voxatom.files import FileKind, replacing
from voxatom.gallery.admission import Trust
from voxatom.gallery.errors import ConflictError
from voxatom.gallery.names import normalised
from voxatom.gallery.recordings import Voices, extracted_again
from voxatom.gallery.results import Enrolled
from voxatom.gallery.spool import Spool, spooling
from voxatom.gallery.store import Store, extract_alike
from voxatom.gallery.tables import Tables
from voxatom.models.model import Model, built_in
from voxatom.systems.runtime.workers import Progress

_GALLERY = FileKind("a gallery", b"SQLite format 3", private=True)


def export(source: Store, path: Path, names: Sequence[str]) -> list[Enrolled]:
    if path.exists():
        raise ConflictError(f"{path} exists, and is left as it is. Give the name of a new file.")
    with replacing(path, _GALLERY) as draft, source.reading() as tables:
        voices = _voices(tables, _chosen(tables, names))
        return Store(draft, None).admit(voices, source.current(tables)[0], "everything")


def copy(source: Store, target: Store, names: Sequence[str], trust: Trust) -> list[Enrolled]:
    """By way of a spool, so that the two files are never locked at once."""
    with spooling(target.database.path) as spool:
        with source.reading() as tables:
            model = source.current(tables)[0]
            wanted = target.model if target.database.exists or target.first_model else model
            _convert(tables, _chosen(tables, names), None if extract_alike(model, wanted) else wanted, spool)
        return target.admit(spool.voices(), wanted, trust)


def rebuild(store: Store, model: Model, *, force: bool, progress: Progress | None) -> None:
    with store.changing() as tables:
        present = store.current(tables)[0]
        if _is_recalibrated(present) and not _is_recalibrated(model) and not force:
            raise ConflictError(
                f"{store.database.path} was recalibrated on your own recordings, and the new model would "
                "drop that. Give `force=True` and recalibrate afterwards, or give a recalibrated `model=`."
            )
        if not extract_alike(present, model):
            with spooling(store.database.path) as spool:  # Others can read the gallery while this fills.
                _convert(tables, _chosen(tables, ()), model, spool, progress)
                tables.remove_everyone()
                for name, recordings in spool.voices():
                    tables.add(name, recordings)
        tables.set_model(model.to_bytes())


def upgrade_advice(tables: Tables, model: Model) -> str | None:
    if model.provenance.system != "built-in" or extract_alike(model, built_in()):
        return None
    advice = "This gallery has an earlier built-in model, which makes more mistakes than today's. "
    if lacking := [tables.name(speaker) for speaker in sorted(tables.lacking_audio())]:
        return advice + (
            f"Moving to today's needs audio, and that of {quoted(lacking[0])} was not kept ({len(lacking):,} "
            "such speakers). Enrol the same files again with `keep_audio=True`, then run `voxatom speakers "
            "rebuild`. If the files are gone, enrol everyone afresh in a new gallery."
        )
    return advice + "Its audio was kept, so `voxatom speakers rebuild` moves everyone to today's."


def _is_recalibrated(model: Model) -> bool:
    """Models of voxatom 0.1.0 show it only by the stage that was added."""
    return model.provenance.recalibrated or model.output.name == "recalibrate"


def _chosen(tables: Tables, names: Sequence[str]) -> list[int]:
    """The speakers with these names, or else everyone."""
    return list(dict.fromkeys(tables.require(normalised(name)) for name in names) or tables.register.names)


def _voices(tables: Tables, speakers: list[int]) -> Voices:
    return ((tables.name(speaker), tables.recordings_with_audio(speaker)) for speaker in speakers)


def _convert(
    tables: Tables, speakers: list[int], model: Model | None, spool: Spool, progress: Progress | None = None
) -> None:
    """Spool these speakers' recordings, as they are or with another model's values."""
    if model and (lacking := sorted(tables.lacking_audio().intersection(speakers))):
        raise ConflictError(
            f"Voiceprints do not carry over to another model, and {quoted(tables.name(lacking[0]))} has "
            f"recordings whose audio was not kept ({len(lacking):,} such speakers). Enrol those again with "
            "`keep_audio=True`."
        )
    for done, (name, recordings) in enumerate(_voices(tables, speakers), 1):
        for recording in recordings:
            spool.add(name, extracted_again(model.output, name, recording) if model else recording)
        if progress:
            progress("Rebuilding", done, len(speakers))
