"""Many layouts of one course, stepped together."""

from collections.abc import Sequence

import numpy as np

from parqour.compiled import kernel
from parqour.errors import InputError
from parqour.sim.keys import from_key, to_key
from parqour.sim.layouts.factory import Blueprints, Factory
from parqour.sim.observe import PLANES, Sight, as_planes, describe_palette, observe
from parqour.sim.state import RUNNER, Layout, Rules, layout_in
from parqour.sim.step import reset, step
from parqour.sim.voxels import index_pieces


class Batch:
    """The whole state of `slots` courses. A runner that has ended stays where it is."""

    def __init__(self, factory: Factory, slots: int) -> None:
        self.factory = factory
        self.rules = factory.rules
        view = factory.course.view
        self.sight = Sight(describe_palette(self.rules), view.ahead, view.behind, view.side)
        self.observation_shape = (len(PLANES), *view.shape)
        self.layouts = factory.empty_layouts(slots)
        self.numbers = np.zeros(slots, np.int64)
        self.phases = np.zeros(slots, np.int64)
        self.runners = np.zeros((slots, 1), RUNNER)
        self.all_slots = np.arange(slots)
        self._scratch = np.zeros(self.rules.palette.shape[1], np.uint8)

    @classmethod
    def of(cls, factory: Factory, numbers: Sequence[int]) -> "Batch":
        """Return a batch with a runner on the start of each numbered layout."""
        batch = cls(factory, len(numbers))
        batch.load(batch.all_slots, factory.draw(numbers))
        return batch

    def load(self, slots: np.ndarray, blueprints: Blueprints) -> None:
        """Start a new episode in each of `slots`."""
        self.numbers[slots] = blueprints.numbers
        self.layouts.ground[slots] = blueprints.ground
        self.layouts.pieces[slots] = blueprints.pieces
        self.phases[slots] = 0
        _start(self.rules, self.layouts, self.runners, slots)

    def layout(self, slot: int) -> Layout:
        return Layout(*(array[slot] for array in self.layouts))

    def step(self, actions: np.ndarray) -> None:
        """Take one action for each runner; `runners` then holds what it paid."""
        actions = check_actions(actions, self.runners.size, len(self.rules.actions))
        _step(self.rules, self.layouts, self.phases, self.runners, actions.reshape(-1, 1))

    def observe(self, slots: np.ndarray | None = None) -> np.ndarray:
        """Return uint8 [slots, planes, rows, columns]."""
        slots = self.all_slots if slots is None else slots
        out = np.empty((len(slots), *self.observation_shape[1:]), np.int64)
        state = (self.phases, self.runners, slots)
        _observe(self.rules, self.layouts, self.sight, *state, self._scratch, out)
        return as_planes(out)

    @property
    def keys(self) -> np.ndarray:
        """Each slot's state as one integer; see `sim.keys`."""
        keys = np.empty(len(self.phases), np.int64)
        _read_keys(self.rules, self.layouts, self.phases, self.runners, keys)
        return keys

    @keys.setter
    def keys(self, keys: np.ndarray) -> None:
        _set_keys(self.rules, self.layouts, self.phases, self.runners, keys.astype(np.int64))


def check_actions(actions: object, wanted: int, choices: int) -> np.ndarray:
    """Return `actions` as int64 [wanted]. Compiled code trusts them, so check them here."""
    array = np.asarray(actions)
    if array.size != wanted or array.dtype.kind not in "iu":
        raise InputError(
            f"expected {wanted} whole-number action(s), one for each observation, "
            f"but got an array of {array.dtype} with shape {array.shape}."
        )
    if wanted and not 0 <= array.min() <= array.max() < choices:
        wrong = array.min() if array.min() < 0 else array.max()
        raise InputError(f"there is no action {wrong}. Actions here are 0 to {choices - 1}.")
    return np.array(array, np.int64).reshape(wanted)


@kernel
def _start(rules: Rules, layouts: Layout, runners: np.ndarray, slots: np.ndarray) -> None:
    for slot in slots:
        index_pieces(rules, layout_in(layouts, slot))
        reset(rules, layout_in(layouts, slot), runners[slot])


@kernel
def _step(
    rules: Rules, layouts: Layout, phases: np.ndarray, runners: np.ndarray, actions: np.ndarray
) -> None:
    for slot in range(len(phases)):
        layout = layout_in(layouts, slot)
        phases[slot] = step(rules, layout, phases[slot], runners[slot], actions[slot])


@kernel
def _observe(
    rules: Rules,
    layouts: Layout,
    sight: Sight,
    phases: np.ndarray,
    runners: np.ndarray,
    slots: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    for index in range(len(slots)):
        slot = slots[index]
        layout = layout_in(layouts, slot)
        observe(rules, layout, sight, phases[slot], runners[slot, 0], scratch, out[index])


@kernel
def _read_keys(
    rules: Rules, layouts: Layout, phases: np.ndarray, runners: np.ndarray, keys: np.ndarray
) -> None:
    for slot in range(len(keys)):
        keys[slot] = to_key(rules, layout_in(layouts, slot), phases[slot], runners[slot, 0])


@kernel
def _set_keys(
    rules: Rules, layouts: Layout, phases: np.ndarray, runners: np.ndarray, keys: np.ndarray
) -> None:
    for slot in range(len(keys)):
        phases[slot] = from_key(rules, layout_in(layouts, slot), keys[slot], runners[slot, 0])
