"""The fields of the calls. An unknown or repeated one is refused, since a guess could change a decision."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_origin, get_type_hints

from fastapi import UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from starlette.requests import HTTPConnection, Request

from voxatom.audio.source import Source, as_source
from voxatom.data.text import quoted
from voxatom.errors import VoxatomError


class Fields(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Span(Fields):
    channel: str | None = Field(None, description="Counted from 0, or A or B.", examples=[""])
    start: float = Field(0, ge=0, description="Begin at this second.")
    end: float | None = Field(None, description="Stop at this second.", examples=[""])
    voice: int | str | None = Field(
        None, description='A `choice` that /diarize gave, or "all".', examples=[""]
    )

    def span(self) -> dict[str, Any]:
        return self.model_dump(include=set(Span.model_fields), exclude_defaults=True)


_SPANS = TypeAdapter(list[Span])


class Uploads(Span):
    spans: str = Field(
        "", description="A JSON list with the channel, start, end and voice of each recording."
    )

    async def sources(self, *uploads: UploadFile) -> list[Source]:
        sources = []
        for upload, span in zip(uploads, self._each_span(len(uploads)), strict=True):
            named = replace(as_source(await upload.read()), name=quoted(upload.filename or "upload")[1:-1])
            sources.append(as_source(named, **span.span()))
        return sources

    def _each_span(self, count: int) -> Sequence[Span]:
        if not self.spans:
            return [self] * count
        if self.span():
            raise VoxatomError(
                "Give either 'spans', or one channel, start, end and voice for every recording."
            )
        try:
            spans = _SPANS.validate_json(self.spans)
        except ValidationError as error:
            faults = [fault | {"loc": ("body", "spans", *fault["loc"])} for fault in error.errors()]
            raise RequestValidationError(faults) from None
        if len(spans) != count:
            raise VoxatomError(f"'spans' needs one item for each recording: {count}, not {len(spans)}.")
        return spans


class Costs(Fields):
    prior: float = Field(0.01, gt=0, lt=1, description="How often a match is expected, before any evidence.")
    miss_cost: float = Field(1, gt=0)
    false_alarm_cost: float = Field(1, gt=0)

    def costs(self) -> dict[str, Any]:
        return self.model_dump(include=set(Costs.model_fields))


class Comparison(Uploads, Costs):
    first: UploadFile
    second: UploadFile


class EnrolmentForm(Uploads):
    name: str
    audio: list[UploadFile]
    force: bool = Field(False, description="Overrule the gallery's objections.")


class Claim(Uploads, Costs):
    name: str
    audio: UploadFile


class Search(Uploads, Costs):
    audio: UploadFile
    top: int = Field(5, ge=1, description="How many candidates to list.")


class Conversation(Uploads, Costs):
    audio: UploadFile
    speakers: int | None = Field(None, description="How many people speak, if that is known.", examples=[""])
    min_speakers: int | None = Field(None, examples=[""])
    max_speakers: int | None = Field(None, examples=[""])
    judge: bool = Field(False, description="Let the gallery's model judge which voices are one person.")


class Listing(Fields):
    search: str = Field("", description="Only names that hold this text, in any case.")
    offset: int = Field(0, ge=0, description="How many speakers to skip.")
    limit: int | None = Field(None, ge=0, description="The most speakers to list.")


class Renaming(Fields):
    name: str
    to: str
    force: bool = Field(False, description="Allow a name that is almost another's.")


class Removal(Fields):
    name: str
    recording: list[str] = Field([], description="Erase only the recordings with these ids.")


class KeptAudio(Fields):
    name: str
    recording: str = Field(description="Its id.")


async def refuse_ignored_fields(call: HTTPConnection) -> None:
    """FastAPI would keep the last value of a repeated field, and overlook the query beside a form."""
    given = [name for name, _ in call.query_params.multi_items()]
    if isinstance(call, Request) and call.method == "POST":
        if given:
            raise VoxatomError(f"{quoted(given[0])} is in the address. Send it in the form.")
        given = [name for name, _ in (await call.form()).multi_items()]
    lists = {
        name
        for argument in get_type_hints(call.scope["endpoint"]).values()
        for name, field in getattr(argument, "model_fields", {}).items()
        if get_origin(field.annotation) is list
    }
    for name, count in Counter(given).items():
        if count > 1 and name not in lists:
            raise VoxatomError(f"The field {quoted(name)} is given {count} times. Give it once.")
