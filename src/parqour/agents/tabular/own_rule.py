"""A user's own update rule, which the compiled loop calls in place of a built-in one."""

import ctypes
import inspect
from collections.abc import Callable
from typing import Any, Self

from parqour._util.user_code import load_code
from parqour.errors import InputError

STEP = ("state", "action", "reward", "next_state", "terminated")
EXTRAS = ("alpha", "gamma", "epsilon", "next_action")
FORM = f"update(q, {', '.join(STEP)}, alpha, gamma)"
_WHOLE, _REAL = ctypes.c_int64, ctypes.c_double
# STEP and then EXTRAS -> whether the value changed. See `compiled.call_back`.
_CALLBACK = ctypes.CFUNCTYPE(_WHOLE, _WHOLE, _WHOLE, _REAL, _WHOLE, _WHOLE, *[_REAL] * 3, _WHOLE)


class Rule(str):
    """A rule's name, which is all that a run folder holds. The function goes along in memory."""

    function: Callable[..., Any] | None = None

    @classmethod
    def of(cls, given: object) -> Self:
        """`given` is what the user named: a function, or FILE.py:NAME."""
        if isinstance(given, cls):
            return given
        function = load_code(given) if isinstance(given, str) else given
        if not callable(function):
            raise InputError(f"update: should be a function, as in {FORM}.")
        rule = cls(given if isinstance(given, str) else getattr(function, "__name__", "update"))
        rule.function = function
        _ = rule.extras
        return rule

    @property
    def extras(self) -> list[int]:
        """Which of EXTRAS its parameters after `terminated` are: by name, or else in order."""
        assert self.function is not None
        parameters = [*inspect.signature(self.function).parameters.values()]
        plain = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        first, later = plain[: 1 + len(STEP)], plain[1 + len(STEP) :]
        misplaced = [p.name for p in first if p.name in EXTRAS]
        misplaced += [
            p.name for n, p in enumerate(first[1:]) if p.name in STEP and p.name != STEP[n]
        ]
        while later and later[-1].name not in EXTRAS and later[-1].default is not later[-1].empty:
            later.pop()
        extras = [EXTRAS.index(p.name) if p.name in EXTRAS else n for n, p in enumerate(later)]
        unnamed = [n for n, p in enumerate(later) if p.name not in EXTRAS]
        if (
            len(first) <= len(STEP)
            or misplaced
            or len(set(extras)) < len(extras)
            or max(unnamed, default=0) > 1
        ):
            raise InputError(
                f"update: its parameters should be those of {FORM}, in that order. After "
                f"terminated it can have any of {', '.join(EXTRAS)}."
            )
        return extras

    @property
    def keywords(self) -> list[tuple[str, int]]:
        """Its keyword-only parameters that are among EXTRAS, each with its place there."""
        assert self.function is not None
        parameters = inspect.signature(self.function).parameters.values()
        names = [p.name for p in parameters if p.kind == p.KEYWORD_ONLY and p.name in EXTRAS]
        return [(name, EXTRAS.index(name)) for name in names]

    @property
    def on_policy(self) -> bool:
        return self.takes("next_action")

    def takes(self, extra: str) -> bool:
        return EXTRAS.index(extra) in (*self.extras, *dict(self.keywords).values())

    def applied_to(self, q: Any) -> Callable[..., int]:
        """Return a function of STEP and EXTRAS that updates `q`, and says if the entry changed."""
        function, extras, keywords = self.function, self.extras, self.keywords
        assert function is not None
        writes = False  # If it changes q, what it returns may be a TD error, and is ignored.

        def update(
            state: int, action: int, reward: float, after: int, ends: int, *rest: Any
        ) -> int:
            nonlocal writes
            before = q[state, action]
            given = [rest[index] for index in extras]
            named = {name: rest[index] for name, index in keywords} if keywords else {}
            value = function(q, state, action, reward, after, bool(ends), *given, **named)
            writes = writes or q[state, action] != before
            if not writes and value is not None and value is not q:
                q[state, action] = value
            return int(q[state, action] != before)

        return update


class Callback:
    """The rule at an address that compiled code can call. What it raises is kept for `check`."""

    def __init__(self, rule: str, q: Any) -> None:
        if not isinstance(rule, Rule) or rule.function is None:
            raise InputError(
                f"this run's update rule, {rule}, is its owner's. Name it again, with --update "
                "FILE.py:NAME or update=function."
            )
        update = rule.applied_to(q)
        self._error: Exception | None = None

        def call(*step: Any) -> int:
            if self._error is not None:
                return 0
            try:
                return update(*step)
            except Exception as error:
                self._error = error
                return 0

        self._pointer = _CALLBACK(call)
        self.address = ctypes.cast(self._pointer, ctypes.c_void_p).value

    def check(self) -> None:
        if (error := self._error) is not None:
            raise InputError(
                f"update: the rule raised {type(error).__name__}: {error}. It should change "
                "q[state, action], or return that entry's new value."
            ) from error
