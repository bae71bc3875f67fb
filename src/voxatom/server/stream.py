"""Live audio over a WebSocket: a running LLR, and at the end the answer that a file of it would get."""

from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, WebSocket, WebSocketDisconnect
from pydantic import Field

from voxatom.audio.decode import MAX_RATE, MIN_RATE
from voxatom.audio.source import Source
from voxatom.errors import LimitError, VoxatomError
from voxatom.server.deadlines import Deadline
from voxatom.server.forms import Costs
from voxatom.server.service import Served, Service, status_of

_GROWTH = 1.15  # Each update hears all the audio again. Spaced so, they cost 8 times the file in all.
_RUNNING = "llr", "candidates", "threshold"  # no decision: each look would be one more chance for an impostor

router = APIRouter()


class StreamQuery(Costs):
    rate: int = Field(ge=MIN_RATE, le=MAX_RATE)
    name: str | None = None


@router.websocket("/stream")
async def stream(socket: WebSocket, query: Annotated[StreamQuery, Query()], service: Served) -> None:
    """Take 16-bit little-endian mono samples, then the text "end". Verify a name or, with none, identify."""
    await socket.accept("voxatom" if "voxatom" in socket.scope["subprotocols"] else None)
    with suppress(WebSocketDisconnect):
        try:
            await _follow(socket, query, service)
        except VoxatomError as error:
            await socket.send_json({"final": True, "status": status_of(error), "detail": str(error)})
            await socket.close(1008)
        else:
            await socket.close()


async def _follow(socket: WebSocket, query: StreamQuery, service: Service) -> None:
    heard, due, limits = bytearray(), 1.0, service.limits
    deadline = Deadline(limits)
    while (chunk := await _next_chunk(socket, deadline)) is not None:
        heard += chunk
        seconds = len(heard) / 2 / query.rate
        if seconds > limits.seconds or len(heard) > limits.body_bytes:
            raise LimitError(
                f"A stream holds at most {limits.seconds:g} s and {limits.body_bytes / 2**20:g} MiB."
            )
        if seconds >= due:
            due = max(seconds + 1, seconds * _GROWTH)
            answer = await service.run(_judge, service, query, bytes(heard))
            running = {key: answer[key] for key in _RUNNING if key in answer}
            await socket.send_json({"final": False, "seconds": seconds} | running)
    if len(heard) % 2:
        raise VoxatomError("The stream ends in the middle of a sample. Send 16-bit samples.")
    answer = await service.run(_judge, service, query, bytes(heard))
    await socket.send_json({"final": True, "seconds": len(heard) / 2 / query.rate} | answer)


async def _next_chunk(socket: WebSocket, deadline: Deadline) -> bytes | None:
    try:
        message = await deadline.wait_for(socket.receive())
    except TimeoutError as error:
        raise VoxatomError(f'{error} Send "end" after the audio.') from None
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    if message.get("text") not in (None, "end"):
        raise VoxatomError('Send samples as binary messages, and then the text "end".')
    return message.get("bytes")


def _judge(service: Service, query: StreamQuery, heard: bytes) -> dict[str, Any]:
    audio = Source(np.frombuffer(heard, "<i2", len(heard) // 2), query.rate, name="The stream")
    if query.name is None:
        return service.gallery.identify(audio, **query.costs()).to_dict()
    return service.gallery.verify(query.name, audio, **query.costs()).to_dict()
