"""How long the service waits for a client, so that a slow one cannot keep its place for good."""

import asyncio
from collections.abc import Awaitable

from starlette.types import Message
from uvicorn.protocols.http.h11_impl import H11Protocol

from voxatom.server.limits import Limits


class Deadline:
    """The time left for an upload or a stream. Waiting spends it, and each byte that comes earns some back.

    So no pause passes `idle_seconds`, and all the waiting for n bytes is at most `idle_seconds` plus
    n / `least_bytes_per_second`. The service's own work does not count.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits, self._seconds = limits, limits.idle_seconds

    async def wait_for(self, coming: Awaitable[Message]) -> Message:
        """Raises TimeoutError, with a message for the client."""
        limits, now = self._limits, asyncio.get_running_loop().time
        try:
            async with asyncio.timeout_at(end := now() + self._seconds):
                message = await coming
        except TimeoutError:
            raise TimeoutError(
                f"Nothing came for {limits.idle_seconds:g} s, or less than "
                f"{limits.least_bytes_per_second:,} bytes a second."
            ) from None
        earned = len(message.get("body") or message.get("bytes") or b"") / limits.least_bytes_per_second
        self._seconds = min(end - now() + earned, limits.idle_seconds)
        return message


def protocol_with_deadline(seconds: float) -> type[asyncio.Protocol]:
    """uvicorn's HTTP, closing a connection that has had no request in progress for this long.

    The application never sees a half-sent header, or the rest of a body that it has refused, and uvicorn's
    keep-alive timer stops at the first byte of either.
    """

    class WithDeadline(H11Protocol):
        _timer: asyncio.TimerHandle

        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            self._timer = self.loop.call_later(seconds, self._close_if_unused)

        def on_response_complete(self) -> None:
            self._timer.cancel()
            self._timer = self.loop.call_later(seconds, self._close_if_unused)
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            self._timer.cancel()
            super().connection_lost(exc)

        def _close_if_unused(self) -> None:
            is_websocket = self.transport.get_protocol() is not self
            if not is_websocket and (self.cycle is None or self.cycle.response_complete):
                self.transport.close()

    return WithDeadline
