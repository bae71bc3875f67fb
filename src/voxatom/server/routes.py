"""The HTTP calls. Audio comes only as uploaded bytes: nothing here takes a path or an address."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, File, Query, Response

from voxatom.audio.source import AudioLike
from voxatom.errors import LimitError
from voxatom.gallery.errors import Objection
from voxatom.gallery.results import Enrolled, Identification, Speaker
from voxatom.report import comparison
from voxatom.server import forms
from voxatom.server.service import Served
from voxatom.tasks import compare as comparing
from voxatom.tasks.conversation import Diarization


@dataclass(frozen=True)
class Problem:
    """An error. A change that `force` would allow also has `objections`, one for each cause."""

    detail: str
    objections: tuple[Objection, ...] = ()


@dataclass(frozen=True)
class Verdict(comparing.Verdict):
    """The answer to "is this the same voice?". `llr` is a natural-log likelihood ratio."""

    speech_seconds: tuple[float, ...] = ()


_PROBLEMS = {
    400: "The form is malformed",
    401: "The token is missing or wrong",
    403: "The call comes from another site",
    404: "There is no such speaker or recording",
    408: "The upload is too slow",
    409: "The gallery objects to the change, or a name is taken",
    413: "The request, a recording or a name is too long",
    422: "A field or a recording cannot be used",
    429: "Too many calls are in progress",
    503: "The gallery's file is damaged, locked or on a full disk",
}
router = APIRouter(
    responses={code: {"model": Problem, "description": why} for code, why in _PROBLEMS.items()}
)


@router.post("/compare", response_model=Verdict)
async def compare(form: Annotated[forms.Comparison, File()], service: Served) -> dict[str, Any]:
    """Tell whether two recordings are the same voice, by the gallery's model."""
    first, second = await form.sources(form.first, form.second)
    return await service.run(
        lambda: comparison.compare(
            first, second, model=service.gallery.model, limit_seconds=service.limits.seconds, **form.costs()
        ).to_dict()
    )


@router.post("/enroll")
async def enroll(form: Annotated[forms.EnrolmentForm, File()], service: Served) -> Enrolled:
    """Add recordings to a speaker, who may be new."""
    if len(form.audio) > service.limits.recordings:
        raise LimitError(f"A request holds at most {service.limits.recordings} recordings. Send several.")
    audio: list[AudioLike] = [*await form.sources(*form.audio)]
    return await service.run(
        service.gallery.enroll, form.name, audio, force=form.force, keep_audio=service.keep_audio
    )


@router.post("/verify", response_model=Verdict)
async def verify(form: Annotated[forms.Claim, File()], service: Served) -> dict[str, Any]:
    """Tell whether a recording is an enrolled speaker's voice. Only the decision "accept" means yes."""
    (audio,) = await form.sources(form.audio)
    return (await service.run(service.gallery.verify, form.name, audio, **form.costs())).to_dict()


@router.post("/identify")
async def identify(form: Annotated[forms.Search, File()], service: Served) -> Identification:
    """Name the speaker of a recording, or nobody, and rank the candidates."""
    (audio,) = await form.sources(form.audio)
    return await service.run(service.gallery.identify, audio, top=form.top, **form.costs())


@router.post("/diarize")
async def diarize(form: Annotated[forms.Conversation, File()], service: Served) -> Diarization:
    """Find who spoke when, and name the voices that are enrolled."""
    (audio,) = await form.sources(form.audio)
    counts = form.model_dump(include={"speakers", "min_speakers", "max_speakers"})
    gallery = service.gallery
    return await service.run(
        lambda: gallery.diarize(audio, model=gallery.model if form.judge else None, **counts, **form.costs())
    )


@router.get("/speakers")
async def speakers(
    query: Annotated[forms.Listing, Query()], response: Response, service: Served
) -> list[Speaker]:
    """List speakers in order of name. The header X-Total-Count says how many the search finds in all."""
    response.headers["X-Total-Count"] = str(await service.run(service.gallery.count, query.search))
    return await service.run(service.gallery.speakers, query.search, offset=query.offset, limit=query.limit)


@router.patch("/speakers", status_code=204)
async def rename(query: Annotated[forms.Renaming, Query()], service: Served) -> None:
    """Give a speaker a name that nobody has."""
    await service.run(service.gallery.rename, query.name, query.to, force=query.force)


@router.delete("/speakers", status_code=204)
async def remove(query: Annotated[forms.Removal, Query()], service: Served) -> None:
    """Erase a speaker, or some of their recordings."""
    if query.recording:
        await service.run(service.gallery.remove_recordings, query.name, *query.recording)
    else:
        await service.run(service.gallery.remove, query.name)


@router.get("/audio", response_class=Response, responses={200: {"content": {"audio/flac": {}}}})
async def kept_audio(query: Annotated[forms.KeptAudio, Query()], service: Served) -> Response:
    """Fetch an enrolled recording as FLAC, if its audio was kept."""
    content = await service.run(service.gallery.audio, query.name, query.recording)
    return Response(content, media_type="audio/flac")
