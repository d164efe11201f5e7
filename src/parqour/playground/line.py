"""A worker's end of its pipes to the server."""

import logging
import os
import pickle
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from parqour.playground.messages import HEADER_BYTES, Message, news, packed


class Line(logging.Handler):
    """It also tells the server when Parqour says that it is compiling."""

    def __init__(self, hung_up: Callable[[], object]) -> None:
        """`hung_up` is called, in another thread, once the server has closed the line or died."""
        super().__init__()
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # So that nothing which a library prints gets into the pipe.
        self._received: SimpleQueue[Message] = SimpleQueue()
        threading.Thread(target=self._listen, args=[hung_up], daemon=True).start()
        logging.getLogger("parqour").addHandler(self)

    def _listen(self, hung_up: Callable[[], object]) -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while header := self._in.read(HEADER_BYTES):
                self._received.put(pickle.loads(self._in.read(int.from_bytes(header))))
        hung_up()

    def receive(self, seconds: float | None) -> list[Message]:
        """Return all that have come, having waited so long for the first; for ever if None."""
        messages: list[Message] = []
        with suppress(Empty):
            messages.append(self._received.get(timeout=seconds))
            while True:
                messages.append(self._received.get_nowait())
        return messages

    def send(self, topic: str, payload: object = None) -> None:
        with suppress(OSError):  # A run must still be saved once the server has gone.
            self._out.write(packed((topic, payload)))
            self._out.flush()

    def publish(self, topic: str, **content: Any) -> None:
        self.send(topic, news(topic, **content))

    def emit(self, record: logging.LogRecord) -> None:
        self.send("compiling", record.getMessage())
