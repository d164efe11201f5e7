"""Serving the page, and its socket."""

import asyncio
import json
import mimetypes
import secrets
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from parqour.errors import InputError
from parqour.playground.guard import LOOPBACK, Guard
from parqour.playground.hub import Hub
from parqour.playground.pages import Page
from parqour.playground.workspace import Workspace

DEFAULT_PORT = 8642
MAX_MESSAGE_BYTES = 2**24
# A report is a file of the user's, so it may show pictures and may run nothing.
REPORT_POLICY = (
    "sandbox; default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"
)


def serve(subject: str | None, port: int | None, browser: bool, say: Callable[[str], None]) -> None:
    """Serve until Ctrl-C. `subject` is a world or a run folder to open."""
    workspace = Workspace(Path.cwd())
    opened = None if subject is None else workspace.open_given(subject)
    with _listening(port) as listener:
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        address = f"http://{LOOPBACK}:{port}/?token={token}"
        say(f"The playground is at {address}")
        say("Press Ctrl-C to stop it.")
        if browser:  # A browser in the terminal would not return.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

        async def run() -> None:
            hub = Hub(workspace, opened)
            try:
                await _server(Guard(_app(hub), port, token)).serve([listener])
            finally:
                await hub.close(say)

        asyncio.run(run())


def _listening(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, DEFAULT_PORT if port is None else port))
    except OSError:
        if port is None:
            return _listening(0)
        raise InputError(f"--port: {port} is in use, or not ours to use. Try --port 0.") from None


def _server(app: Guard) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        ws="websockets-sansio",
        ws_max_size=MAX_MESSAGE_BYTES,
        ws_per_message_deflate=False,
        lifespan="off",
        proxy_headers=False,
        log_level="error",
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    # Uvicorn raises a signal again once it has stopped, which would leave no time to save a run.
    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        signal.signal(number, server.handle_exit)
    return server


def _app(hub: Hub) -> Starlette:
    async def talk(websocket: WebSocket) -> None:
        await websocket.accept()
        with hub.visit() as page, suppress(WebSocketDisconnect):
            telling = asyncio.ensure_future(_tell(page, websocket))
            try:
                while True:
                    with suppress(ValueError, KeyError, RecursionError):  # No page of ours sent it.
                        if isinstance(message := json.loads(await websocket.receive_text()), dict):
                            hub.hear(page, message)
            finally:
                telling.cancel()

    async def report(_: Request) -> Response:
        if (file := hub.report) is None:
            return PlainTextResponse("There is no report yet.", 404)
        return FileResponse(file, headers={"content-security-policy": REPORT_POLICY})

    mimetypes.add_type("text/javascript", ".js")  # The registry of Windows may say otherwise.
    static = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
    routes = [WebSocketRoute("/socket", talk), Route("/report", report), Mount("/", static)]
    return Starlette(routes=routes)


async def _tell(page: Page, websocket: WebSocket) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):
        while True:
            told = await page.next()
            await (
                websocket.send_bytes(told) if isinstance(told, bytes) else websocket.send_text(told)
            )
