"""The arithmetic of a Parametric animation, in 32-bit floats and with Malmo's order of binding."""

import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from parqour.errors import InputError

# t, and a source of random numbers -> a value.
Formula: TypeAlias = Callable[[np.float32, Callable[[], float]], np.float32]
MAX_TOKENS, MAX_DEPTH = 20_000, 40


def _remainder(a: np.float32, b: np.float32) -> np.float32:
    half = np.float32(0.5)
    return np.fmod(np.floor(a + half), np.floor(b + half))


_FUNCTIONS = {"sin": np.sin, "cos": np.cos, "tan": np.tan, "abs": np.abs}
_FUNCTIONS |= {"asin": np.arcsin, "acos": np.arccos, "atan": np.arctan}
_OPERATORS: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "%": _remainder,
}


def read_formula(text: str) -> Formula:
    tokens = re.findall(r"\d+\.?\d*|\.\d+|[a-z]+|\S", text.lower())
    if len(tokens) > MAX_TOKENS:
        raise InputError(f"the expression has over {MAX_TOKENS:,} parts.")
    reader = _Reader(tokens[::-1])
    formula = reader.total()
    if reader.tokens:
        raise reader.fault()
    return formula


class _Reader:
    """From the loosest binding to the tightest: + -, then * /, ^, unary minus, %, functions."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens, self._depth = tokens, 0

    def fault(self) -> InputError:
        found = f"{self.tokens[-1]!r:.20}" if self.tokens else "its end"
        return InputError(
            f"the expression makes no sense at {found}. Use numbers, t, rand, brackets, + "
            f"- * / ^ % and {', '.join(_FUNCTIONS)}."
        )

    def _take(self, *wanted: str) -> str | None:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else None

    def _deeper(self, read: Callable[[], Formula]) -> Formula:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise InputError(f"the expression is nested over {MAX_DEPTH} deep.")
        formula = read()
        self._depth -= 1
        return formula

    def _chain(self, read: Callable[[], Formula], *signs: str) -> Formula:
        first, rest = read(), []
        while sign := self._take(*signs):
            rest.append((_OPERATORS[sign], read()))

        def work_out(t: np.float32, rand: Callable[[], float]) -> np.float32:
            value = first(t, rand)
            for operator, operand in rest:
                value = operator(value, operand(t, rand))
            return value

        return work_out if rest else first

    def total(self) -> Formula:
        return self._chain(lambda: self._chain(self._power, "*", "/"), "+", "-")

    def _power(self) -> Formula:
        base = self._signed()
        if not self._take("^"):
            return base
        exponent = self._deeper(self._power)
        return lambda t, rand: base(t, rand) ** exponent(t, rand)

    def _signed(self) -> Formula:
        if not self._take("-"):
            return self._chain(self._atom, "%")
        inner = self._deeper(self._signed)
        return lambda t, rand: -inner(t, rand)

    def _atom(self) -> Formula:
        if name := self._take(*_FUNCTIONS):
            function, argument = _FUNCTIONS[name], self._deeper(self._atom)
            return lambda t, rand: function(argument(t, rand))
        if self._take("("):
            inner = self._deeper(self.total)
            if not self._take(")"):
                raise self.fault()
            return inner
        if name := self._take("t", "rand"):
            return lambda t, rand: t if name == "t" else np.float32(rand())
        if not (self.tokens and re.fullmatch(r"\d{1,30}\.?\d*|\.\d+", self.tokens[-1])):
            raise self.fault()
        value = np.float32(float(self.tokens.pop()))
        return lambda t, rand: value
