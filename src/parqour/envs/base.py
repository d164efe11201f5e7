"""What Parqour's envs share: the time limit, autoreset and the info that they report."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import Env, Space
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Discrete
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from parqour._util.arrays import Bools, Floats, Image, Info, Ints
from parqour._util.serialisation import Tree, fill
from parqour.errors import InputError, unknown
from parqour.mdp.lists import Transitions, transitions_of
from parqour.mdp.mdp import Mdp
from parqour.mdp.terminations import GOAL, RUNNING

CUT_SHORT = -1  # The code with which somebody else's env reports its own time limit.
NO_SLOTS, FIRST_SLOT = np.zeros(0, np.int64), np.zeros(1, np.int64)
RENDERING = {"render_modes": ["rgb_array"], "render_fps": 5}


class Slots(ABC):
    """Episodes of one world, side by side. Both faces below are made from one of these."""

    count: int
    runners = 1  # So many neighbouring slots make one race, and start together.
    time_limit: int
    observation_space: Space
    action_space: Discrete
    mdp: Mdp | None = None  # If the observations are its states.
    reset_options: tuple[str, ...] = ()
    timeout_reward = 0.0  # The reward when the time limit cuts an episode off.

    @abstractmethod
    def seed(self, random: np.random.Generator) -> None:
        """Take all further randomness from `random`."""

    def seed_slot(self, slot: int, random: np.random.Generator) -> None:
        """Make one slot play as a single env would that took its randomness from `random`."""
        raise InputError("seed: this env takes one seed for all of its slots.")

    def check_options(self, options: dict[str, object] | None) -> dict[str, object]:
        given = {name: value for name, value in (options or {}).items() if value is not None}
        for name in given:
            if name not in self.reset_options:
                raise InputError(unknown("reset option", str(name), self.reset_options))
        return given

    @abstractmethod
    def start(self, slots: Ints, options: dict[str, object]) -> None:
        """Begin a new episode in each of `slots`."""

    @abstractmethod
    def step(self, actions: ArrayLike, idle: Ints = NO_SLOTS) -> tuple[Floats, Ints, Info]:
        """Return each slot's reward, its termination code and info about the step, in new arrays.

        The `idle` slots are about to start again, and must use up no randomness.
        """

    @abstractmethod
    def observe(self, slots: Ints | None = None) -> NDArray[np.number]:
        """Return a new array of observations."""

    @abstractmethod
    def snapshot(self) -> Tree:
        """Return all that `restore` needs to carry on just as this would."""

    @abstractmethod
    def restore(self, snapshot: Tree) -> None: ...

    def step_alone(self, action: ArrayLike) -> tuple[Any, float, int, dict[str, Any]]:
        """Step the only slot. Return its observation, reward, termination and all its info.

        A subclass can give the same sooner, as arrays of one number cost more than a step does.
        """
        reward, termination, info = self.step(action)
        about = info_of(self.describe() | info, 0)
        return self.observe_alone(), reward.item(), termination.item(), about

    def observe_alone(self) -> NDArray[np.number] | int:
        observation = self.observe()[0]
        return observation if observation.ndim else int(observation)

    def describe(self) -> Info:
        """Return what the info says of each slot's present episode."""
        return {}

    def render(self, slot: int) -> Image:
        raise InputError("this world has no picture. Leave out render_mode.")

    def action_masks(self) -> Bools | None:
        """Return bool [slots, actions], if the world forbids any action."""
        return None

    def close(self) -> None:  # noqa: B027
        """Release whatever the episodes hold."""


class SingleEnv(Env):
    metadata = RENDERING
    _spec: EnvSpec | None = None

    def __init__(self, slots: Slots, render_mode: str | None = None) -> None:
        self.slots, self.render_mode = slots, render_mode
        self.observation_space, self.action_space = slots.observation_space, slots.action_space
        self._steps: int | None = None

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """`gymnasium.make` assigns one with no time limit, as it knows of none but its own."""
        self._spec = spec and replace(spec, max_episode_steps=self.slots.time_limit)

    @cached_property
    def P(self) -> Transitions:
        """P[state][action] lists (chance, next state, reward, terminated), as on FrozenLake."""
        return transitions_of(self._mdp())

    @cached_property
    def initial_state_distrib(self) -> Floats:
        mdp = self._mdp()
        return np.bincount(mdp.starts, mdp.start_chances, mdp.states).astype(float)

    def _mdp(self) -> Mdp:
        if self.slots.mdp is None:
            raise AttributeError(
                "only an env whose observation is its state has P. Try parqour.dataset."
            )
        return self.slots.mdp

    def reset(
        self, *, seed: int | None = None, options: dict[str, object] | None = None
    ) -> tuple[object, dict[str, object]]:
        options = self.slots.check_options(options)
        super().reset(seed=seed)
        if seed is not None or self._steps is None:
            self.slots.seed(self.np_random)
        self.slots.start(FIRST_SLOT, options)
        self._steps = 0
        return self.slots.observe_alone(), info_of(self.slots.describe(), 0)

    def step(self, action: ArrayLike) -> tuple[object, float, bool, bool, dict[str, object]]:
        if self._steps is None:
            raise ResetNeeded("Call reset() before step().")
        observation, reward, termination, info = self.slots.step_alone(action)
        self._steps += 1
        terminated, info["is_success"] = termination > RUNNING, termination == GOAL
        if truncated := not terminated and self._steps >= self.slots.time_limit:
            reward += self.slots.timeout_reward
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        self.slots.close()

    def render(self) -> Any:
        return self.slots.render(0) if self.render_mode else None


class BatchEnv(VectorEnv):
    """A vector env with any of Gymnasium's three autoreset modes.

    In a race, a slot waits for the others to end first; `info["active"]` says which ones acted.
    """

    def __init__(
        self,
        slots: Slots,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode = AutoresetMode.SAME_STEP,
    ) -> None:
        self.slots, self.render_mode, self.autoreset_mode = slots, render_mode, autoreset_mode
        self.metadata = RENDERING | {"autoreset_mode": autoreset_mode}
        self.num_envs = slots.count
        self.single_observation_space = slots.observation_space
        self.single_action_space = slots.action_space
        self.observation_space = batch_space(slots.observation_space, slots.count)
        self.action_space = batch_space(slots.action_space, slots.count)
        self._steps, self._active = np.zeros(slots.count, np.int64), np.ones(slots.count, bool)
        self._started = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, object] | None = None,
    ) -> tuple[NDArray[np.number], dict[str, Any]]:
        options = dict(options or {})
        mask = self._checked_mask(options.pop("reset_mask", None))
        options = self.slots.check_options(options)
        self._seed(seed, mask)
        self._restart(np.flatnonzero(mask), options)
        self._started = True
        return self.slots.observe(), _masked(self.slots.describe(), mask) | self._mask_info()

    def _seed(self, seed: Any, mask: Bools) -> None:
        if seed is not None and not np.ndim(seed) and not mask.all():
            seed = [seed + slot for slot in range(self.num_envs)]
        if np.shape(seed) not in ((), (self.num_envs,)):
            raise InputError(f"seed: give one number, or one for each of the {self.num_envs} envs.")
        shared = None if seed is None or np.ndim(seed) else int(seed)
        super().reset(seed=shared)
        if shared is not None or not self._started:
            self.slots.seed(self.np_random)
        for slot, own in enumerate(seed if np.ndim(seed) else ()):
            if mask[slot] and own is not None:
                self.slots.seed_slot(slot, seeding.np_random(int(own))[0])

    def _checked_mask(self, mask: object) -> Bools:
        if mask is None:
            return np.ones(self.num_envs, bool)
        mask = np.array(mask)
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise InputError(f"reset_mask: give {self.num_envs} booleans, one for each env.")
        races = mask.reshape(-1, self.slots.runners)
        if (races.any(axis=1) != races.all(axis=1)).any():
            raise InputError("reset_mask: the runners of a race start together. Mark all or none.")
        if not (self._started or mask.all()):
            raise ResetNeeded("Reset every env once before resetting some.")
        return mask

    def step(
        self, actions: ArrayLike
    ) -> tuple[NDArray[np.number], Floats, Bools, Bools, dict[str, Any]]:
        same_step = self.autoreset_mode == AutoresetMode.SAME_STEP
        over = NO_SLOTS if same_step else self._over()
        if not self._started or (len(over) and self.autoreset_mode == AutoresetMode.DISABLED):
            raise ResetNeeded("Call reset() before step(), and after an episode has ended.")
        reward, termination, step_info = self.slots.step(actions, over)
        self._steps += 1
        active = self._active.copy()
        done = active & ((termination != RUNNING) | (self._steps >= self.slots.time_limit))
        terminated = done & (termination > RUNNING)
        truncated = done & ~terminated
        reward[over] = 0
        reward[truncated] += self.slots.timeout_reward
        step_info["is_success"] = termination == GOAL
        if self.slots.runners > 1:
            step_info["active"] = active
        info: dict[str, Any] = _masked(step_info, active)
        self._active &= ~done
        if same_step and done.any():
            slots = np.flatnonzero(done)
            final = np.empty(self.num_envs, object)
            final[slots] = np.fromiter(self.slots.observe(slots), object, len(slots))
            final_info = _masked(step_info | self.slots.describe() | self._mask_info(), done)
            info |= _masked({"final_obs": final, "final_info": final_info}, done)
            over = self._over()
        self._restart(over, {})
        if not same_step:
            info |= _masked(self.slots.describe(), np.ones(self.num_envs, bool))
        return self.slots.observe(), reward, terminated, truncated, info | self._mask_info()

    def _over(self) -> Ints:
        """Return the slots whose episode, or whole race, has ended."""
        going = self._active.reshape(-1, self.slots.runners).any(axis=1)
        return np.flatnonzero(~going.repeat(self.slots.runners))

    def _restart(self, slots: Ints, options: dict[str, object]) -> None:
        if len(slots):
            self.slots.start(slots, options)
            self._steps[slots], self._active[slots] = 0, True

    def describe(self) -> Info:
        """Return what `reset` would say of each slot's present episode."""
        masks = self.slots.action_masks()
        return self.slots.describe() | ({} if masks is None else {"action_mask": masks})

    def _mask_info(self) -> dict[str, Bools]:
        masks = self.slots.action_masks()
        return {} if masks is None else _masked({"action_mask": masks}, np.ones(len(masks), bool))

    def close_extras(self, **_: object) -> None:
        self.slots.close()

    def render(self) -> Any:
        return tuple(map(self.slots.render, range(self.num_envs))) if self.render_mode else None

    def snapshot(self) -> Tree:
        return {"steps": self._steps, "active": self._active, "slots": self.slots.snapshot()}

    def restore(self, snapshot: Tree) -> None:
        fill({"steps": self._steps, "active": self._active}, snapshot)
        self.slots.restore(snapshot["slots"])


def per_slot(options: dict[str, object], name: str, slots: Ints, count: int) -> Ints:
    """Return an option for each of `slots`, given one number or one for each of all `count`."""
    given = np.asarray(options[name])
    if given.dtype.kind not in "iu" or given.shape not in ((), (1,), (count,)):
        raise InputError(f"{name}: give a whole number, or one for each of the {count} env(s).")
    return np.broadcast_to(given, count)[slots]


def info_of(info: Info, slot: int) -> dict[str, object]:
    return {key: values[slot].tolist() for key, values in info.items()}


def _masked(info: dict[str, Any], mask: Bools) -> dict[str, Any]:
    """Add the `_key` masks with which Gymnasium says which slots a key is about."""
    return info | {f"_{key}": mask for key in info}
