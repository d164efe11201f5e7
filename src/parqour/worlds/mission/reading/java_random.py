"""java.util.Random, so that a seed gives what it gives in Malmo."""

import re

from parqour.worlds.mission.reading.document import Node

_MULTIPLIER, _MASK = 0x5DEECE66D, 2**48 - 1


class JavaRandom:
    def __init__(self, seed: int) -> None:
        self._state = (seed ^ _MULTIPLIER) & _MASK

    def _bits(self, count: int) -> int:
        self._state = (self._state * _MULTIPLIER + 11) & _MASK
        return self._state >> (48 - count)

    def next_int(self, limit: int) -> int:
        if limit & (limit - 1) == 0:
            return limit * self._bits(31) >> 31
        while True:
            bits = self._bits(31)
            if bits - bits % limit + limit <= 2**31:
                return bits % limit

    def next_float(self) -> float:
        return self._bits(24) / 2**24


def read_seed(node: Node, text: str, instead_of_the_clock: int) -> int:
    if text.lower() in ("", "random"):
        return instead_of_the_clock
    if not re.fullmatch(r"-?\d{1,19}", text):
        raise node.fault(f"a seed is a whole number or random, not {text!r:.40}.")
    return int(text)
