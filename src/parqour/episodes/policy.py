"""Asking a policy for actions."""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from parqour.arrays import Bools, Floats, Ints
from parqour.errors import InputError
from parqour.mdps.mdp import masked_argmax
from parqour.sim.batch import check_actions
from parqour.worlds.spaces import Batchable, Observations

# A batch of the env's own observations -> one of its actions for each.
Policy: TypeAlias = Callable[..., ArrayLike]
# Checked actions that count from 0, [batch]; or the chance of each, [batch, actions].
Answers: TypeAlias = Ints | Floats
# A batch, and bool [batch, actions] or None for the actions that are permitted.
Asker: TypeAlias = Callable[[Batchable, Bools | None], Answers]
SUM_WITHIN = 1e-3  # Of 1, for a row of probabilities. Half-precision floats are that coarse.


class NotExactError(Exception):
    """A policy's value cannot be read off the MDP. The message says why."""


NOT_FIXED = "The policy is random or keeps state, so it has no exact value."


class Adapter:
    """Anybody's function as a Policy.

    It may take a batch or one observation, and return actions, their probabilities or their
    values. Its first answer shows which. It gets the masks if it has a parameter for them.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        observations: Observations,
        actions: int,
        first_action: int = 0,
        batched: bool = False,
    ) -> None:
        self.function, self.observations = function, observations
        self.actions, self.first_action = actions, first_action
        self.takes = "batches" if batched else None  # Or "batches of one", or "observations".
        self.returns: str | None = None  # "actions", "probabilities" or "values"
        self.random = np.random.default_rng(0)
        try:
            parameters = set(inspect.signature(function).parameters)
        except (ValueError, TypeError):
            parameters = set()
        self._mask_names = {"action_mask", "action_masks"} & parameters
        self._trusted = batched

    @property
    def has_memory(self) -> bool:
        return callable(getattr(self.function, "reset", None))

    def reset(self) -> None:
        if self.has_memory:
            self.function.reset()  # type: ignore[attr-defined]

    def __call__(self, batch: Batchable, action_mask: Bools | None = None) -> Ints:
        return self.first_action + drawn(self.answer(batch, action_mask), self.random)

    def answer(self, batch: Batchable, masks: Bools | None) -> Answers:
        batch = self.observations.batch(batch)
        if self._trusted:
            return check_actions(
                self._call(batch, masks), len(batch), self.actions, self.first_action
            )
        rows = self._rows(batch, masks)
        if rows.ndim == 1:
            whole = rows.dtype == bool or (rows.dtype.kind == "f" and not (rows % 1).any())
            self.returns = "actions"
            chosen = rows.astype(int) if whole else rows
            return check_actions(chosen, len(batch), self.actions, self.first_action)
        rows = rows.astype(float)
        if np.isnan(rows).any():
            raise InputError("the agent returned NaN.")
        self.returns = self.returns or ("probabilities" if are_probabilities(rows) else "values")
        if self.returns == "values":
            return masked_argmax(rows, masks)
        if not are_probabilities(rows):
            raise InputError(
                "the agent's first answer was a row of probabilities, and a later one has a "
                "negative entry or does not sum to 1. If they are values, return their argmax."
            )
        return rows / rows.sum(axis=1, keepdims=True)

    def _rows(self, batch: Batchable, masks: Bools | None) -> np.ndarray:
        """Return its answers as [batch] or [batch, actions]."""
        if self.takes is None:
            first = self._find_form(batch[:1], _part(masks, slice(1)))
            self.returns = "probabilities" if first.ndim == 2 and are_probabilities(first) else None
            if self.has_memory:  # Its first question is an episode's first, and was asked twice.
                self.reset()
            elif len(batch) == 1:
                return first
        if self.takes == "batches":
            try:
                rows = self._shaped(self._call(batch, masks), len(batch))
                # One that divides by its own sum makes probabilities of one observation alone.
                if self.returns != "probabilities" or are_probabilities(rows) or len(batch) == 1:
                    return rows
            except Exception:
                if len(batch) == 1:
                    raise
            self.takes = "batches of one"
        single = self.takes == "observations"
        places = [index if single else slice(index, index + 1) for index in range(len(batch))]
        answers = (self._call(_part(batch, place), _part(masks, place)) for place in places)
        return np.concatenate([self._shaped(answer, 1) for answer in answers])

    def _find_form(self, batch: Batchable, masks: Bools | None) -> np.ndarray:
        """Try a batch of one observation, and then the observation by itself."""
        faults: list[Exception] = []
        for takes, place in (("batches", slice(1)), ("observations", 0)):
            try:
                answer = self._call(_part(batch, place), _part(masks, place))
                rows, self.takes = self._shaped(answer, 1), takes
                if takes == "observations" or answer.shape[:1] == (1,):
                    return rows
                self.takes = "batches of one"  # Unless it takes the observation itself.
            except Exception as error:
                faults.append(error)
        if self.takes is not None:
            return rows
        if isinstance(faults[0], InputError):
            raise faults[0]
        said = [f"{type(fault).__name__}: {fault!s:.200}" for fault in faults]
        raise InputError(
            f"the agent fails on a batch of observations from {self.observations.space!s:.100} "
            f"({said[0]}), and on one by itself ({said[1]})."
        ) from faults[0]

    def _call(self, given: Any, masks: Any) -> np.ndarray:
        answer = self.function(given, **dict.fromkeys(self._mask_names, masks))
        if isinstance(answer, tuple) and len(answer) == 2 and answer[1] is None:
            answer = answer[0]  # Stable-Baselines3's `predict` adds its memory, which is None.
        answer = getattr(answer, "probs", answer)  # Of a distribution.
        return np.asarray(answer.detach().cpu() if hasattr(answer, "detach") else answer)

    def _shaped(self, answer: np.ndarray, count: int) -> np.ndarray:
        if answer.dtype.kind in "biuf":
            if answer.size == count:
                return answer.reshape(count)
            if answer.shape == (count, self.actions) or (count, *answer.shape) == (1, self.actions):
                return answer.reshape(count, self.actions)
        raise InputError(
            f"for {count} observation(s) the agent returned {answer.dtype} with shape "
            f"{answer.shape}. Return for each one an action, or {self.actions} probabilities or "
            "values."
        )


def _part(batch: Any, place: int | slice) -> Any:
    """A state's number is a plain int, as an env gives it."""
    part = None if batch is None else batch[place]
    return part.item() if isinstance(part, np.generic) else part


def are_probabilities(rows: Floats) -> bool:
    return bool((rows >= 0).all() and (abs(rows.sum(axis=1) - 1) <= SUM_WITHIN).all())


def drawn(answers: Answers, random: np.random.Generator) -> Ints:
    """Return the actions themselves, or one drawn from each row of probabilities."""
    if answers.ndim == 1:
        return np.asarray(answers, np.int64)
    totals = answers.cumsum(axis=1)
    return (totals <= random.random((len(answers), 1)) * totals[:, -1:]).sum(axis=1)


def asker(policy: Policy, observations: Observations, actions: int, first_action: int = 0) -> Asker:
    if not isinstance(policy, Adapter):
        policy = Adapter(policy, observations, actions, first_action, batched=True)
    return policy.answer


def alike(one: Answers, other: Answers) -> bool:
    """A network's probabilities change in their last digits with the size of the batch."""
    return one.shape == other.shape and np.allclose(one, other, rtol=0, atol=1e-4)


def asked_repeatedly(ask: Asker, times: int) -> Asker:
    """Catch chance that shows only in rare states, such as ties that are broken at random."""

    def checked(batch: Batchable, masks: Bools | None) -> Answers:
        first = ask(batch, masks)
        if any(not alike(first, ask(batch, masks)) for _ in range(times - 1)):
            raise NotExactError(NOT_FIXED)
        return first

    return checked
