"""The server's end of a worker process."""

import asyncio
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from parqour.playground.messages import HEADER_BYTES, Message, packed


class Worker:
    """It starts at once. Messages that are sent before it is ready wait for it."""

    def __init__(
        self,
        module: str,
        heard: Callable[[str, Any], None],
        died: Callable[[], None],
        environment: Mapping[str, str] | None = None,
    ) -> None:
        """`heard` gets each topic and payload. `died` is called if it fails by itself."""
        self.sent = 0
        self._outbox: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._process: asyncio.subprocess.Process | None = None
        self._killed = False
        self.ended = asyncio.ensure_future(self._run(module, heard, died, environment or {}))

    async def _run(
        self,
        module: str,
        heard: Callable[[str, Any], None],
        died: Callable[[], None],
        environment: Mapping[str, str],
    ) -> None:
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", module),  # -P: import nothing from the user's folder.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **environment},
            # Ctrl-C reaches the server alone, which then ends its workers in good order.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        assert process.stdin is not None
        assert process.stdout is not None
        if self._killed:  # Before it had started.
            self.kill()
        writing = asyncio.ensure_future(self._write(process.stdin))
        with suppress(asyncio.IncompleteReadError):
            while not self._killed:
                size = int.from_bytes(await process.stdout.readexactly(HEADER_BYTES))
                topic, payload = pickle.loads(await process.stdout.readexactly(size))
                if not self._killed:
                    heard(topic, payload)
        writing.cancel()
        await process.communicate()
        if process.returncode and not self._killed:
            died()

    async def _write(self, pipe: asyncio.StreamWriter) -> None:
        with suppress(ConnectionError):
            while (data := await self._outbox.get()) is not None:
                pipe.write(data)
                await pipe.drain()
        pipe.close()

    def send(self, message: Message) -> None:
        self.sent += 1
        self._outbox.put_nowait(packed(message))

    def hang_up(self) -> None:
        """Ask it to save its work and end."""
        self._outbox.put_nowait(None)

    def kill(self) -> None:
        self._killed = True
        if self._process is not None:
            with suppress(ProcessLookupError):
                self._process.kill()
