"""A Stable-Baselines3 model, given its observations as its VecEnv gave them in training."""

import gc
import sys
from copy import copy, deepcopy
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from parqour._util.arrays import Bools
from parqour.envs.policy import Sample
from parqour.errors import InputError
from parqour.grading.adapters.options import Reading
from parqour.worlds.kind import WorldKind

MOST_FRAMES = 64
GIVE_STATISTICS = (
    "Pass the statistics with normalize=VecNormalize.load(file, venv), or load the model with that "
    "as its env. If it takes observations as they come, say so with normalize=False."
)


def is_sb3(agent: object) -> bool:
    return hasattr(agent, "predict") and hasattr(agent, "observation_space")


class Sb3Agent:
    """Its deterministic policy, unless `returns` asks for its probabilities."""

    def __init__(self, given: Any, kind: WorldKind, reading: Reading) -> None:
        self.model, self.space, self.state = given, kind.encoding.observations.space, None
        self.deterministic = reading.returns in (None, "actions", "values")
        self.is_maskable = "Maskable" in type(getattr(given, "policy", given)).__name__
        self.is_recurrent = hasattr(getattr(given, "policy", given), "lstm_actor")
        self._started, owner = False, _owner(given)
        self.normaliser = reading.normalize
        if self.normaliser is None:
            self.normaliser = getattr(owner, "get_vec_normalize_env", lambda: None)()
        self._fit(len(kind.action_names()))
        if self.normaliser is None and (why := self._doubt(owner, kind)):
            raise InputError(f"{why} {GIVE_STATISTICS}")
        if self.is_maskable and reading.masks is None and kind.play.sample.masks is None:
            raise InputError(
                "the model was trained with action masks, and this env has none. Pass the env with "
                "its ActionMasker, or say masks=False."
            )

    def _fit(self, actions: int) -> None:
        """Find how the model's observations were made from the env's."""
        theirs, space = self.model.observation_space, self.space
        shaped = theirs.shape is not None and theirs.shape != space.shape
        self.flattens = shaped and theirs == spaces.flatten_space(space)
        self.stack = None if self.flattens or _fits(space, theirs) else _stack(space, theirs)
        fits = self.flattens or self.stack is not None or _fits(space, theirs)
        if not fits or getattr(self.model.action_space, "n", None) != actions:
            raise InputError(
                f"the model does not fit the world: it takes {theirs!s:.80} and chooses from "
                f"{self.model.action_space!s:.40}, and here those are {space!s:.80} and {actions}."
            )

    def _doubt(self, owner: Any, kind: WorldKind) -> str | None:
        """Say why its observations may have been normalised, by statistics that are not here."""
        theirs = self.model.observation_space
        parts = theirs.values() if isinstance(theirs, spaces.Dict) else [theirs]
        if not any(isinstance(part, spaces.Box) and part.dtype != np.uint8 for part in parts):
            return None
        if owner is None:
            return "a policy without its model does not say whether it learned under VecNormalize."
        if isinstance(self.space, spaces.Box) and not _bounds_agree(self.space, theirs):
            return "the model's observations have other bounds than the env's, as if normalised."
        raw, last = (getattr(owner, name, None) for name in ("_last_original_obs", "_last_obs"))
        if raw is None:
            return None
        # An off-policy learner with no VecNormalize keeps the observation before the last there.
        if hasattr(owner, "buffer_size") and (
            owner.env or self._follows(raw, last, kind.play.sample)
        ):
            return None
        return "the model was trained under VecNormalize, whose statistics are not saved with it."

    def _follows(self, before: Any, after: Any, sample: Sample) -> bool:
        """Whether `after` could be one step on from `before`, or an episode's start."""
        seen, trial = [], deepcopy(self)
        for step, starts in enumerate(sample.starts):
            if starts:
                trial.reset()
            seen.append(_flat(trial._prepared(sample.observations[step : step + 1]))[0].copy())
        path, before, after = np.array(seen), _flat(before), _flat(after)
        stride = 3 * abs(np.diff(path, axis=0))[~sample.starts[1:]].max(axis=0, initial=0)
        moved = (abs(after - before) <= stride).all(axis=1)
        restarted = (abs(after - path[0]) <= stride + np.ptp(path[sample.starts], axis=0)).all(1)
        return bool((moved | restarted).all())

    @property
    def always_remembers(self) -> bool:
        return self.is_recurrent or self.stack is not None

    @property
    def description(self) -> str:
        policy = "deterministic" if self.deterministic else "random"
        said = [f"A Stable-Baselines3 {type(self.model).__name__}, by its {policy} policy"]
        said += ["on flattened observations"] * self.flattens
        said += [f"on a stack of {self.stack.n_stack} frames"] if self.stack else []
        return ", ".join([*said, "through VecNormalize" if self.normaliser else "not normalised"])

    def reset(self) -> None:
        self.state, self._started = None, False

    def __deepcopy__(self, memo: dict[int, Any]) -> "Sb3Agent":
        """Each runner in a race needs a memory of its own, but not a model."""
        copied = copy(self)
        copied.stack = deepcopy(self.stack)
        return copied

    def _prepared(self, batch: Any) -> Any:
        if self.flattens:
            batch = np.array([spaces.flatten(self.space, one) for one in batch])
        elif isinstance(self.space, spaces.Dict):
            batch = {key: np.array([one[key] for one in batch]) for key in self.space}
        # VecNormalize can lie inside VecFrameStack or outside it.
        early = self.normaliser and _shapes(self.normaliser.observation_space) == _shapes(
            self.space
        )
        batch = self.normaliser.normalize_obs(batch) if early else batch
        if self.stack is not None:
            going = self.stack.update(batch, np.zeros(1, bool), [{}])[0] if self._started else None
            batch, self._started = self.stack.reset(batch) if going is None else going, True
        return self.normaliser.normalize_obs(batch) if self.normaliser and not early else batch

    def __call__(self, batch: Any, action_mask: Bools | None = None) -> Any:
        masks = {"action_masks": action_mask} if self.is_maskable else {}
        actions, self.state = self.model.predict(
            self._prepared(batch), self.state, deterministic=self.deterministic, **masks
        )
        return actions


def _owner(given: Any) -> Any:
    """Return the model of a policy, which does not refer to it, if that still exists."""
    library = sys.modules.get("stable_baselines3.common.base_class")
    if library is None or not hasattr(given, "modules"):
        return given
    models = (one for one in gc.get_objects() if issubclass(type(one), library.BaseAlgorithm))
    return next(
        (one for one in models if hasattr(one, "policy") and given in one.policy.modules()), None
    )


def _shapes(space: Space) -> Any:
    return {k: v.shape for k, v in space.items()} if isinstance(space, spaces.Dict) else space.shape


def _fits(ours: Space, theirs: Space) -> bool:
    """The library moves a picture's last axis to the front where it sees fit."""
    if isinstance(ours, spaces.Dict) and isinstance(theirs, spaces.Dict):
        return ours.keys() == theirs.keys() and all(_fits(ours[key], theirs[key]) for key in ours)
    if isinstance(ours, spaces.Box) and isinstance(theirs, spaces.Box):
        shape = ours.shape
        return theirs.shape in (shape, (shape[-1], *shape[:-1]) if len(shape) == 3 else shape)
    return ours == theirs


def _bounds_agree(ours: spaces.Box, theirs: spaces.Box) -> bool:
    """Normalising leaves no bounds, or makes floats of bytes."""
    unbounded = [not (box.bounded_below.any() or box.bounded_above.any()) for box in (ours, theirs)]
    return unbounded[0] >= unbounded[1] and (
        ours.dtype != np.uint8 or theirs.high.max() == ours.high.max()
    )


def _stack(ours: Space, theirs: Space) -> Any:
    """Return the library's own stack of frames that gives the model's observations, if any does."""
    parts = ours.values() if isinstance(ours, spaces.Dict) else [ours]
    if "stable_baselines3" not in sys.modules or not all(isinstance(p, spaces.Box) for p in parts):
        return None
    from stable_baselines3.common.vec_env.stacked_observations import StackedObservations

    frames, rest = divmod(spaces.flatdim(theirs), spaces.flatdim(ours))
    for order in (None, "first", "last") if not rest and 1 < frames <= MOST_FRAMES else ():
        stack = StackedObservations(1, frames, ours, order)  # type: ignore[arg-type]
        made = stack.stacked_observation_space
        # Other ways of stacking, which begin an episode otherwise, order the bounds otherwise.
        if made == theirs or (_fits(made, theirs) and len(made.shape or ()) == 3):
            return stack
    return None


def _flat(batch: Any) -> np.ndarray:
    parts = [batch[key] for key in sorted(batch)] if isinstance(batch, dict) else [batch]
    return np.concatenate(
        [np.reshape(part, (len(part), -1)) for part in parts], axis=1, dtype=float
    )
