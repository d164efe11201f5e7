"""Keeping out everybody but the person who was shown the address."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK = "127.0.0.1"
HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}
REFUSAL = "Open the whole address that `parqour playground` printed, with its token."


class Guard:
    """Checks the token, and `Host` and `Origin`, so that no other site can use the browser's."""

    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self.app, self.token = app, token
        self.hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}
        self.cookie = f"parqour-{port}"  # Cookies ignore ports, and two playgrounds may be open.

    def admits(self, request: HTTPConnection) -> bool:
        host = request.headers.get("host")
        given = request.query_params.get("token") or request.cookies.get(self.cookie, "")
        return (
            host in self.hosts
            and request.headers.get("origin") in (None, f"http://{host}")
            and secrets.compare_digest(given.encode(), self.token.encode())
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                headers["set-cookie"] = f"{self.cookie}={self.token}; HttpOnly; SameSite=Strict"
            await send(message)

        if self.admits(HTTPConnection(scope)):
            await self.app(scope, receive, with_headers)
        elif scope["type"] == "http":
            await PlainTextResponse(REFUSAL, 403)(scope, receive, send)
        else:
            await WebSocketClose(1008)(scope, receive, send)
