"""The open pages. All of them see one playground."""

import asyncio
from typing import Any

from parqour.playground.messages import NOTICE, news


class Page:
    """A slow one misses old news, and never falls behind."""

    def __init__(self, waiting: dict[str, str | bytes]) -> None:
        self._waiting, self._has_news = dict(waiting), asyncio.Event()

    def tell(self, topic: str, payload: str | bytes) -> None:
        self._waiting[topic] = payload
        self._has_news.set()

    async def next(self) -> str | bytes:
        while not self._waiting:
            self._has_news.clear()
            await self._has_news.wait()
        return self._waiting.pop(next(iter(self._waiting)))


class Pages(set[Page]):
    """It keeps the latest news on each topic, for a page that is opened or reloaded later."""

    def __init__(self) -> None:
        self.latest: dict[str, str | bytes] = {}

    def tell(self, topic: str, payload: str | bytes) -> None:
        if topic != NOTICE:
            self.latest[topic] = payload
        for page in self:
            page.tell(topic, payload)

    def publish(self, topic: str, **content: Any) -> None:
        self.tell(topic, news(topic, **content))
