"""Asking a policy for actions."""

import inspect
from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from parqour._util.arrays import Bools, Floats, Ints
from parqour.envs.actions import check_actions
from parqour.envs.answers import (
    Returns,
    ambiguous,
    are_probabilities,
    as_array,
    chances_of,
    deciding_part,
    meaning_of,
)
from parqour.envs.copies import copy_of
from parqour.envs.spaces import Batchable, Observations
from parqour.errors import InputError
from parqour.mdp.mdp import masked_argmax

# A batch of the env's own observations -> one of its actions for each.
Policy: TypeAlias = Callable[..., ArrayLike]
# Checked actions that count from 0, [batch]; or the chance of each, [batch, actions].
PolicyOutput: TypeAlias = Ints | Floats
# A batch, and bool [batch, actions] or None for the actions that are permitted.
MaskedPolicy: TypeAlias = Callable[[Batchable, Bools | None], PolicyOutput]


class Sample(NamedTuple):
    """What some steps of random play showed, in order."""

    observations: Batchable
    masks: Bools | None
    starts: Bools  # [steps]: whether each is an episode's first.


class NotExactError(Exception):
    """A policy's value cannot be read off the MDP. The message says why."""


class TooManyWaysError(NotExactError):
    """The policy is a fixed map, but its episodes can go in too many ways to follow them all."""


NOT_FIXED = "The policy is random or keeps state, so it has no exact value."


class Adapter:
    """Anybody's function as a Policy.

    It may take a batch or one observation, and return actions, their probabilities or their
    values. Unless `returns` says which, its answers for a `sample` of observations show it.

    It gets the masks if it has a parameter for them. `masks` overrides that: if it is True they
    also rule out entries of its rows, and if it is False every action is permitted.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        observations: Observations,
        actions: int,
        first_action: int = 0,
        sample: Callable[[], Sample] | None = None,
        returns: Returns | None = None,
        masks: bool | None = None,
        prepare: Callable[[Batchable], Batchable] | None = None,
    ) -> None:
        """With no `sample`, it is one of Parqour's own, which takes batches and returns actions."""
        self.function, self.observations, self.prepare = function, observations, prepare
        self.actions, self.first_action, self._sample = actions, first_action, sample
        self.takes: str | None = None  # "batches", "batches of one" or "observations"
        self.returns, self._told = returns, returns
        self.part: int | None = None  # Of the tuple that it returns.
        self._is_tuple = False
        self.hint = ""  # What to add to the message if it fails on every observation.
        self.reset_with: Callable[[], object] | None = None
        self.random = np.random.default_rng(0)
        try:
            parameters = set(inspect.signature(function).parameters)
        except (ValueError, TypeError):
            parameters = set()
        self._mask_names = {"action_mask", "action_masks"} & parameters
        self.masks = bool(self._mask_names) if masks is None else masks
        self._must_obey = bool(masks)
        self.met_masks = self.broke_masks = False

    def __deepcopy__(self, memo: dict[int, Any]) -> "Adapter":
        """The copy has its own memory, and the same world."""
        copied = copy(self)
        copied.function, copied.reset_with = copy_of((self.function, self.reset_with))
        copied.random = deepcopy(self.random)
        return copied

    @property
    def has_memory(self) -> bool:
        return self.reset_with is not None

    @property
    def is_known_to_remember(self) -> bool:
        """Somebody's `reset()` may clear nothing, but a stack of frames is always a memory."""
        return getattr(self.function, "always_remembers", False) is True

    def reset(self) -> None:
        if self.reset_with is not None:
            self.reset_with()

    def __call__(self, batch: Batchable, action_mask: Bools | None = None) -> Ints:
        return self.first_action + drawn(self.answer(batch, action_mask), self.random)

    def answer(self, batch: Batchable, masks: Bools | None) -> PolicyOutput:
        batch = self.observations.batch(batch)
        if self._sample is None:
            chosen = as_array(self._call(batch, masks))
            return check_actions(chosen, len(batch), self.actions, self.first_action)
        self.met_masks |= masks is not None
        rows = self._rows(batch, masks)
        if rows.ndim == 1:
            return self._actions(rows, masks)
        if np.isnan(rows).any():
            raise InputError("the agent returned NaN.")
        if self.returns == "probabilities" and not (self._told or are_probabilities(rows)):
            raise ambiguous(
                "some of its rows are probabilities, and others are not",
                'returns="probabilities"',
                'returns="values"',
            )
        obeyed = masks if self.masks else None
        if self.returns == "values":
            answers: PolicyOutput = masked_argmax(rows, obeyed)
            taken = np.arange(self.actions) == answers[:, None]
        else:
            answers = chances_of(rows, self.returns or "probabilities", obeyed)
            taken = answers > 0
        self.broke_masks |= masks is not None and bool((taken & ~masks).any())
        return answers

    def _actions(self, rows: np.ndarray, masks: Bools | None) -> Ints:
        whole = rows.dtype == bool or (rows.dtype.kind == "f" and not (rows % 1).any())
        chosen = rows.astype(int) if whole else rows
        actions = check_actions(chosen, len(rows), self.actions, self.first_action)
        if self._must_obey and masks is not None and not masks[range(len(masks)), actions].all():
            raise InputError(
                "masks: the agent chose a forbidden action, and gives no second choice. Let it "
                "take a parameter `action_mask`, or return a number for each action."
            )
        return actions

    def _rows(self, batch: Batchable, masks: Bools | None) -> np.ndarray:
        """Return its answers as [batch] or [batch, actions]."""
        if self.takes is None:
            first = self._find_form(batch[:1], _part(masks, slice(1)))
            self._find_meaning(first)
            if self.has_memory:  # Its first question is an episode's first, and was asked before.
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
        return self._one_by_one(batch, masks)

    def _one_by_one(self, batch: Batchable, masks: Bools | None) -> np.ndarray:
        single = self.takes == "observations"
        answers = (
            self._call(batch[n : n + 1], _part(masks, slice(n, n + 1)), single)
            for n in range(len(batch))
        )
        return np.concatenate([self._shaped(answer, 1) for answer in answers])

    def _find_form(self, batch: Batchable, masks: Bools | None) -> np.ndarray:
        """Try a batch of one observation, and then the observation by itself."""
        faults: list[Exception] = []
        for takes in ("batches", "observations"):
            try:
                answer = self._call(batch, masks, single=takes == "observations")
                self._is_tuple = isinstance(answer, tuple | list) and len(answer) > 1
                part = deciding_part(answer, self.actions, self._told) if self._is_tuple else None
                array = as_array(answer if part is None else answer[part])
                rows = self._shaped(array, 1, whole=True)
                self.takes, self.part = takes, part
                if takes == "observations" or array.shape[:1] == (1,):
                    return rows
                self.takes = "batches of one"  # Unless it takes the observation itself.
            except Exception as error:
                faults.append(error)
        if self.takes is not None:
            return rows
        if ours := [fault for fault in faults if isinstance(fault, InputError)]:
            raise ours[0]
        said = [f"{type(fault).__name__}: {fault!s:.200}" for fault in faults]
        raise InputError(
            f"the agent fails on a batch of observations from {self.observations.space!s:.100} "
            f"({said[0]}), and on one by itself ({said[1]}).{self.hint}"
        ) from faults[0]

    def _find_meaning(self, first: np.ndarray) -> None:
        if self._told:
            if (first.ndim == 1) != (self._told == "actions"):
                given = "one number" if first.ndim == 1 else "a number for each action"
                raise InputError(f"returns: the agent gives {given}, and not {self._told}.")
        elif first.ndim == 1:
            self.returns = "actions"
        else:
            assert self._sample is not None
            sample = self._sample()
            rows = np.concatenate([first, self._one_by_one(sample.observations, sample.masks)])
            first_acts = np.isin(rows[:, 0] - self.first_action, range(self.actions)).all()
            if self._is_tuple and self.part is None and first_acts and (rows[:, 1:] % 1).any():
                raise ambiguous(
                    "the first number that it returns could be an action",
                    'returns="actions"',
                    '"probabilities" or "values"',
                )
            self.returns = meaning_of(rows)

    def _call(self, batch: Batchable, masks: Bools | None, single: bool = False) -> Any:
        given = batch if self.prepare is None else self.prepare(batch)
        if masks is not None and not self.masks:
            masks = np.ones_like(masks)
        if single:
            given, masks = _part(given, 0), _part(masks, 0)
        return self.function(given, **dict.fromkeys(self._mask_names, masks))

    def _shaped(self, answer: Any, count: int, whole: bool = False) -> np.ndarray:
        array = as_array(answer if whole or self.part is None else answer[self.part])
        if array.dtype.kind in "biuf":
            if array.size == count:
                return array.reshape(count)
            if array.shape == (count, self.actions) or (count, *array.shape) == (1, self.actions):
                return array.reshape(count, self.actions).astype(float)
        raise InputError(
            f"for {count} observation(s) the agent returned {array.dtype} with shape "
            f"{array.shape}. Return for each one an action, or {self.actions} probabilities or "
            "values."
        )


def _part(batch: Any, place: int | slice) -> Any:
    """A state's number is a plain int, as an env gives it."""
    part = None if batch is None else batch[place]
    return part.item() if isinstance(part, np.generic) else part


def drawn(answers: PolicyOutput, random: np.random.Generator) -> Ints:
    """Return the actions themselves, or one drawn from each row of probabilities."""
    if answers.ndim == 1:
        return np.asarray(answers, np.int64)
    totals = answers.cumsum(axis=1)
    return (totals <= random.random((len(answers), 1)) * totals[:, -1:]).sum(axis=1)


def masked_policy(
    policy: Policy, observations: Observations, actions: int, first_action: int = 0
) -> MaskedPolicy:
    if not isinstance(policy, Adapter):
        policy = Adapter(policy, observations, actions, first_action)
    return policy.answer


def alike(one: PolicyOutput, other: PolicyOutput) -> bool:
    """A network's probabilities change in their last digits with the size of the batch."""
    return one.shape == other.shape and np.allclose(one, other, rtol=0, atol=1e-4)


def asked_repeatedly(ask: MaskedPolicy, times: int) -> MaskedPolicy:
    """Catch chance that shows only in rare states, such as ties that are broken at random."""

    def checked(batch: Batchable, masks: Bools | None) -> PolicyOutput:
        first = ask(batch, masks)
        if any(not alike(first, ask(batch, masks)) for _ in range(times - 1)):
            raise NotExactError(NOT_FIXED)
        return first

    return checked
