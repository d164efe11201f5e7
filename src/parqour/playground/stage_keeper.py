"""Keeping a stage process going, and replacing one that is stuck on a world that nobody wants."""

import asyncio
from time import monotonic
from typing import Any

from parqour.playground.messages import Message
from parqour.playground.pages import Pages
from parqour.playground.workers import Worker

PATIENCE = 2.0  # Seconds for which a job may keep a newer world or view waiting.
QUIET = 0.5  # Seconds for which a job goes unmentioned.
# Training needs the cores more than the crowd's few forward passes do.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
DIED = "Working on this world took too much memory, or failed. Make it smaller."


class StageKeeper:
    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._facts: Message = {}
        self._replaced: list[Worker] = []
        self._start()
        self._watching = asyncio.ensure_future(self._watch())

    def _start(self) -> None:
        self._worker = Worker("parqour.playground.stage", self._heard, self._died, ONE_THREAD)
        self._busy_since: float | None = None
        self._compiling, self._taken, self._urgent = "", 0, 0
        self._worker.send({"facts": self._facts})

    def state(self, **facts: Any) -> None:
        """Set attributes of the stage's `Studio`. A new stage is told them all again."""
        self._facts |= facts
        self._worker.send({"facts": facts})
        if facts.keys() & {"text", "view", "layout"}:
            self._urgent = self._worker.sent

    def pass_on(self, command: Message) -> None:
        self._worker.send({"command": command})

    def _heard(self, topic: str, payload: Any) -> None:
        if topic == "began":
            self._busy_since, self._taken = monotonic(), payload
        elif topic == "done":
            self._busy_since, self._compiling = None, ""
        elif topic == "compiling":
            self._compiling = payload
        else:
            self._pages.tell(topic, payload)

    def _died(self) -> None:
        self._pages.publish("problem", message=DIED)
        if self._facts.pop("text", None) is not None:  # Or else it would only die again.
            self._start()

    async def _watch(self) -> None:
        said = ""
        while True:
            await asyncio.sleep(0.1)
            seconds = monotonic() - (self._busy_since or monotonic())
            if seconds > PATIENCE and self._urgent > self._taken and not self._compiling:
                self._worker.kill()
                self._replaced.append(self._worker)
                self._start()
            saying = f"{self._compiling or 'Working…'} {seconds:.0f} s" * (seconds > QUIET)
            if saying != said:
                self._pages.publish("busy", text=(said := saying))

    async def close(self) -> None:
        self._watching.cancel()
        self._worker.kill()
        await asyncio.gather(*(worker.ended for worker in (self._worker, *self._replaced)))
