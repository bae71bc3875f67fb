"""What every call passes before any of its body is read: origin, token, size and load."""

import hmac
from collections.abc import Collection
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from voxatom.server.deadlines import Deadline
from voxatom.server.limits import Limits

_PUBLIC = {"/", "/health", "/docs", "/openapi.json"}
_PUBLIC_FOLDERS = "/page/", "/static-offline-docs/"
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_POLICY = "default-src 'self'; img-src 'self' data:; media-src blob:; base-uri 'none'; frame-ancestors 'none'"
_SWAGGER_POLICY = _POLICY + "; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


@dataclass
class Guard:
    """ASGI middleware.

    Attributes:
        hosts: The names under which the service may be called, or None for any. Checking them stops another
            site from pointing its own name at this machine.
    """

    app: ASGIApp
    token: str = field(repr=False)
    hosts: Collection[str] | None
    limits: Limits
    calls: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        is_public = scope["path"] in _PUBLIC or scope["path"].startswith(_PUBLIC_FOLDERS)
        send = _with_headers(send, _SWAGGER_POLICY if scope["path"] == "/docs" else _POLICY)
        try:
            self._check_site(headers := Headers(scope=scope))
            if not is_public:
                self._check_token(headers, scope.get("subprotocols", ()))
                self._check_load(headers)
        except HTTPException as refusal:
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await response(scope, receive, send)
        self.calls += not is_public
        try:
            await self.app(scope, self._limited(receive) if scope["type"] == "http" else receive, send)
        finally:
            self.calls -= not is_public

    def _check_site(self, headers: Headers) -> None:
        host = headers.get("host", "").lower()
        name = host.rpartition("]")[0].lstrip("[") or host.partition(":")[0]
        if self.hosts is not None and name not in self.hosts:
            raise HTTPException(
                403, "The Host header is not this service's. Behind a proxy, use --allow-host."
            )
        if "origin" in headers and headers["origin"].lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "Pages from other sites may not call this service.")

    def _check_token(self, headers: Headers, subprotocols: Collection[str]) -> None:
        """A browser cannot give a WebSocket a header, so there the token may come as a subprotocol."""
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(given.strip(), self.token):
            return
        if not any(_same(offered, f"token.{self.token.encode().hex()}") for offered in subprotocols):
            detail = 'The token is missing or wrong. Send the header "Authorization: Bearer TOKEN".'
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

    def _check_load(self, headers: Headers) -> None:
        if int(headers.get("content-length", 0)) > self.limits.body_bytes:
            raise self._too_large()
        if self.calls >= self.limits.calls:
            detail = f"The limit of {self.limits.calls} calls at once is reached. Try again shortly."
            raise HTTPException(429, detail, {"Retry-After": "1"})

    def _limited(self, receive: Receive) -> Receive:
        """A body may have no stated length, and may stall."""
        size, is_open, deadline = 0, True, Deadline(self.limits)

        async def limited() -> Message:
            nonlocal size, is_open
            try:
                message = await (deadline.wait_for(receive()) if is_open else receive())
            except TimeoutError as error:
                raise HTTPException(
                    408, f"The upload is too slow. {error}", {"Connection": "close"}
                ) from None
            size, is_open = size + len(message.get("body", b"")), message.get("more_body", False)
            if size > self.limits.body_bytes:
                raise self._too_large()
            return message

        return limited

    def _too_large(self) -> HTTPException:
        megabytes = self.limits.body_bytes / 2**20
        return HTTPException(413, f"A request holds at most {megabytes:g} MiB. Cut or compress the audio.")


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(), wanted.encode())


def _with_headers(send: Send, policy: str) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).update(_HEADERS | {"Content-Security-Policy": policy})
        await send(message)

    return sending
