"""Enrolling, verifying and identifying, and looking after the speakers."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path

import numpy as np

from voxatom.audio.source import AudioLike, Source, as_source
from voxatom.data.corpus import Utterance
from voxatom.data.text import quoted
from voxatom.errors import AudioError, VoxatomError
from voxatom.files import PathLike
from voxatom.gallery import transfer
from voxatom.gallery.admission import admit, similar_name
from voxatom.gallery.conversations import named
from voxatom.gallery.corpora import enroll_corpus
from voxatom.gallery.errors import ConflictError, NotEnrolledError, RefusedError
from voxatom.gallery.identification import identify
from voxatom.gallery.names import normalised, visible
from voxatom.gallery.recordings import extract_recordings, listened
from voxatom.gallery.results import Enrolled, Identification, Speaker
from voxatom.gallery.roster import SHORTLIST, nearest
from voxatom.gallery.store import Store
from voxatom.metrics.costs import Cost
from voxatom.models.model import Model, ModelLike, load
from voxatom.systems.recordings import Recordings
from voxatom.systems.runtime.workers import Progress, working
from voxatom.systems.values import ScorerInputs
from voxatom.tasks.compare import Verdict, decide
from voxatom.tasks.conversation import Diarization
from voxatom.tasks.corpora import CorpusLike, as_corpus
from voxatom.tasks.diarize import diarize
from voxatom.tasks.second_opinion import needs_second_opinion
from voxatom.tasks.voices import chosen, extract_checked

_MOST_CANDIDATES = 2000


class Gallery:
    """Enrolled speakers in one file, which the first enrolment makes. Threads and processes may share it.

    Each change happens whole or not at all, and is on the disk when its method returns. Wherever audio is
    taken, `rate`, `channel`, `start`, `end` and `voice` are those of `as_source`.

    Args:
        model: For a new gallery, in place of the built-in model. One that exists uses its own.
        must_exist: Refuse a path that has no gallery, rather than taking it for an empty one.
        shortlist: Score this many of the nearest speakers. By default 32, or the `top` that is asked for.
        limit_seconds: Refuse a longer recording.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        model: ModelLike = None,
        must_exist: bool = False,
        shortlist: int | None = None,
        limit_seconds: float | None = None,
    ) -> None:
        if shortlist is not None and shortlist < 1:
            raise VoxatomError(f"A shortlist holds 1 speaker or more, not {shortlist}.")
        self.path = Path(path).expanduser().absolute()
        self.shortlist, self.limit_seconds = shortlist, limit_seconds
        given = None if model is None else load(model)
        self._store = Store(self.path, given)
        if must_exist and not self._store.database.exists:
            raise VoxatomError(f"{path}: there is no such gallery. Check the path, or enrol someone.")
        if given and self.model.output.key != given.output.key:
            raise ConflictError(
                f"{path} has a model of its own, and it is not the one given. Leave out `model=`, or "
                "rebuild the gallery with that model."
            )

    def __repr__(self) -> str:
        return f"<Gallery {self.path}>"

    def __len__(self) -> int:
        with self._store.reading() as tables:
            return tables.count()

    def __contains__(self, name: str) -> bool:
        with self._store.reading() as tables:
            return tables.find(normalised(name)) is not None

    @property
    def model(self) -> Model:
        return self._store.model

    def enroll(
        self,
        name: str,
        audio: AudioLike | list[AudioLike],
        *,
        rate: int | None = None,
        channel: int | str | None = None,
        start: float = 0.0,
        end: float | None = None,
        voice: int | str | None = None,
        force: bool = False,
        keep_audio: bool = False,
    ) -> Enrolled:
        """Add a recording, or a list of them, to a speaker who may be new.

        Args:
            force: Enrol in spite of whatever would raise a `RefusedError`.
            keep_audio: Store the audio too, so that `rebuild` can change to any model.
        """
        name, model = visible(name), self.model
        if not (listed := audio if isinstance(audio, list) else [audio]):
            raise VoxatomError("There is no recording to enrol. Give one or more.")
        sources = [
            as_source(one, rate=rate, channel=channel, start=start, end=end, voice=voice) for one in listed
        ]
        limit = self.limit_seconds
        utterances = [Utterance(str(row), chosen(one, limit), name) for row, one in enumerate(sources)]
        recordings, objections = [], []
        for block in Recordings(utterances, strict=True, limit_seconds=limit).blocks:
            extracted = extract_recordings(model.output, block, keep_audio=keep_audio, force=force)
            if extracted.problems:
                raise AudioError("\n".join([*extracted.problems, "Nothing was enrolled."]))
            recordings += [recording for _, recording in extracted.recordings]
            objections += extracted.objections
        if objections:
            lines = [*(objection.message for objection in objections), "Nothing was enrolled."]
            raise RefusedError("\n".join(lines), tuple(objections))
        with self._store.writing(model) as tables:
            roster = self._store.roster(tables, model)
            (enrolled,) = admit(tables, roster, [(name, recordings)], "everything" if force else "nothing")
            roster.prepare(tables, tables.require(name), recordings[0])
        return enrolled

    def enroll_corpus(
        self,
        corpus: CorpusLike,
        *,
        force: bool = False,
        keep_audio: bool = False,
        skip_bad: bool = False,
        jobs: int | None = None,
        executor: Executor | None = None,
        progress: Progress | None = None,
    ) -> list[Enrolled]:
        """Enrol every speaker of a corpus under their label, leaving out recordings with several voices."""
        with working(jobs=jobs, executor=executor, progress=progress) as workers:
            return enroll_corpus(
                self._store,
                as_corpus(corpus),
                workers,
                force=force,
                keep_audio=keep_audio,
                skip_bad=skip_bad,
                limit_seconds=self.limit_seconds,
            )

    def verify(
        self,
        name: str,
        audio: AudioLike,
        *,
        rate: int | None = None,
        channel: int | str | None = None,
        start: float = 0.0,
        end: float | None = None,
        voice: int | str | None = None,
        prior: float = 0.01,
        miss_cost: float = 1,
        false_alarm_cost: float = 1,
    ) -> Verdict:
        """Weigh the evidence that a recording is this speaker's, with the others as known targets."""
        name, threshold = normalised(name), Cost((prior,), miss_cost, false_alarm_cost).threshold
        source = as_source(audio, rate=rate, channel=channel, start=start, end=end, voice=voice)
        source = chosen(source, self.limit_seconds)
        return self._verify(name, *self._extract(source), threshold, source)

    def identify(
        self,
        audio: AudioLike,
        *,
        top: int = 5,
        rate: int | None = None,
        channel: int | str | None = None,
        start: float = 0.0,
        end: float | None = None,
        voice: int | str | None = None,
        prior: float = 0.01,
        miss_cost: float = 1,
        false_alarm_cost: float = 1,
    ) -> Identification:
        """Name the speaker of a recording, or nobody, and rank the `top` likeliest.

        Args:
            prior: How often, before any evidence, the voice is expected to be any enrolled speaker's.
        """
        if top < 1:
            raise VoxatomError(f"Ask for 1 candidate or more, not {top}.")
        threshold = Cost((prior,), miss_cost, false_alarm_cost).threshold
        source = as_source(audio, rate=rate, channel=channel, start=start, end=end, voice=voice)
        source = chosen(source, self.limit_seconds)
        model, test, objection = self._extract(source)
        with self._store.reading() as tables:
            roster = self._store.roster(tables, model)
            shortlist = self.shortlist or min(max(top, SHORTLIST), _MOST_CANDIDATES)
            return identify(
                tables,
                roster,
                test,
                threshold=threshold,
                top=top,
                shortlist=shortlist,
                objection=objection,
                audio=source,
            )

    def diarize(
        self,
        audio: AudioLike,
        *,
        model: ModelLike = None,
        speakers: int | None = None,
        min_speakers: int | None = None,
        max_speakers: int | None = None,
        rate: int | None = None,
        channel: int | str | None = None,
        start: float = 0.0,
        end: float | None = None,
        prior: float = 0.01,
        miss_cost: float = 1,
        false_alarm_cost: float = 1,
        progress: Progress | None = None,
    ) -> Diarization:
        """Find who spoke when, and name each voice as `identify` would. No name goes to two voices.

        Args:
            model: Judges which voices are one person. The names still come from the gallery's own model.
        """
        Cost((prior,), miss_cost, false_alarm_cost)  # refuses bad costs before the long work
        source = as_source(audio, rate=rate, channel=channel, start=start, end=end)
        found = diarize(
            source,
            model=model,
            speakers=speakers,
            min_speakers=min_speakers,
            max_speakers=max_speakers,
            limit_seconds=self.limit_seconds,
            progress=progress,
        )
        ask = partial(
            self.identify, top=1, prior=prior, miss_cost=miss_cost, false_alarm_cost=false_alarm_cost
        )
        return named(source, found, ask)

    def speakers(self, search: str = "", *, offset: int = 0, limit: int | None = None) -> list[Speaker]:
        """Everyone in order of name, or one page of them.

        Args:
            search: Only names that hold this text, in any case.
        """
        if min(offset, limit or 0) < 0:
            raise VoxatomError(f"An offset and a limit are 0 or more, not {offset} and {limit}.")
        with self._store.reading() as tables:
            return [tables.describe(speaker) for speaker in tables.matching(search)[offset:][:limit]]

    def count(self, search: str = "") -> int:
        """How many speakers a search finds, on all of its pages."""
        with self._store.reading() as tables:
            return len(tables.matching(search))

    def speaker(self, name: str) -> Speaker:
        with self._store.reading() as tables:
            return tables.describe(tables.require(normalised(name)))

    def audio(self, name: str, recording: str) -> bytes:
        """The kept audio of the recording with this id, as the bytes of a FLAC file."""
        with self._store.reading() as tables:
            if (kept := tables.audio(tables.require(normalised(name)), recording)) is None:
                raise NotEnrolledError(
                    f"{quoted(name)} has no recording {quoted(recording)} with kept audio."
                )
            return kept

    def rename(self, name: str, to: str, *, force: bool = False) -> None:
        """Give a speaker a name that is free and, unless forced, is not almost another's."""
        to = visible(to)
        with self._store.changing() as tables:
            speaker = tables.require(normalised(name))
            if tables.find(to) not in (None, speaker):
                raise ConflictError(
                    f"{quoted(to)} is already enrolled. Choose another name, or merge the two."
                )
            tables.register.put(speaker, to)
            if not force and (other := tables.register.look_alike(to)):
                objection = similar_name(to, other)
                raise RefusedError(f"{objection.message} If that is meant, give `force=True`.", (objection,))

    def merge(self, name: str, into: str, *, force: bool = False) -> Enrolled:
        """Give one speaker's recordings to another, and drop the first name."""
        name, into = normalised(name), normalised(into)
        with self._store.changing() as tables:
            if (speaker := tables.require(name)) == tables.require(into):
                raise ConflictError(f"{quoted(name)} cannot be merged into itself. Give two speakers.")
            recordings = list(tables.recordings_with_audio(speaker))
            tables.remove(speaker)
            roster = self._store.current(tables)[1]
            return admit(tables, roster, [(into, recordings)], "everything" if force else "nothing")[0]

    def remove(self, *names: str) -> None:
        """Erase speakers, so that none of their bytes stay in the file."""
        with self._store.changing() as tables:
            for speaker in {tables.require(normalised(name)) for name in names}:
                tables.remove(speaker)

    def remove_recordings(self, name: str, *ids: str) -> None:
        """Erase some of a speaker's recordings. With the last of them, the speaker goes too."""
        with self._store.changing() as tables:
            speaker = tables.require(normalised(name))
            if missing := set(ids) - {recording.id for recording in tables.describe(speaker).recordings}:
                raise NotEnrolledError(
                    f"{quoted(name)} has no recording {quoted(min(missing))}. Give an id from their list."
                )
            tables.remove_recordings(speaker, ids)

    def rebuild(
        self, model: ModelLike = None, *, force: bool = False, progress: Progress | None = None
    ) -> None:
        """Change to another model, by default the built-in one.

        One that differs only in calibration needs nothing more. Any other needs every recording's audio.

        Args:
            force: Do so even if that drops a recalibration.
        """
        transfer.rebuild(self._store, load(model), force=force, progress=progress)

    def upgrade_advice(self) -> str | None:
        """How to move to today's built-in model, if the gallery has an earlier one."""
        with self._store.reading() as tables:
            return transfer.upgrade_advice(tables, self._store.current(tables)[0])

    def export(self, path: PathLike, names: Sequence[str] = ()) -> list[Enrolled]:
        """Copy some speakers, or all, into a new gallery file with the same model."""
        return transfer.export(self._store, Path(path).expanduser(), names)

    def import_from(
        self, path: PathLike, names: Sequence[str] = (), *, force: bool = False
    ) -> list[Enrolled]:
        """Enrol some speakers, or all, from another gallery file. A new gallery takes that one's model."""
        source = Gallery(path, must_exist=True)._store
        return transfer.copy(source, self._store, names, "everything" if force else "batch")

    def _extract(self, source: Source) -> tuple[Model, ScorerInputs, str | None]:
        """Also says why the recording cannot be taken for one person, if it cannot."""
        model = self.model
        return model, *extract_checked(model.output, [source], self.limit_seconds)

    def _verify(
        self,
        name: str,
        extracted_by: Model,
        test: ScorerInputs,
        objection: str | None,
        threshold: float,
        audio: Source | None = None,
    ) -> Verdict:
        with self._store.reading() as tables:
            if (speaker := tables.find(name)) is None:
                return Verdict("not_enrolled", None, threshold, tables.absence(name))
            roster = self._store.roster(tables, extracted_by)
            speakers = np.union1d(nearest(tables, test, self.shortlist or SHORTLIST), [speaker])
            voiceprints = roster.voiceprints(tables, speakers)
            recordings = tables.recordings(speaker) if needs_second_opinion(roster.scorer) else []
        claimed = int(np.searchsorted(speakers, speaker))
        return decide(
            roster.scorer,
            voiceprints,
            test,
            threshold=threshold,
            claimed=claimed,
            known_targets=True,
            objection=objection,
            listen=partial(listened, recordings, audio) if audio else None,
        )
