"""Episodes on a course, with a new layout for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import ArrayLike, NDArray

from parqour._util.arrays import Floats, Image, Info, Ints
from parqour._util.rng import seeded
from parqour._util.serialisation import Tree, fill, generator_state, set_generator
from parqour.envs.base import CUT_SHORT, NO_SLOTS, Slots, per_slot
from parqour.envs.layouts import TRAINING
from parqour.errors import InputError
from parqour.mdp.terminations import RUNNING
from parqour.worlds.course.exploring_starts import ExploringStarts
from parqour.worlds.course.layouts.factory import Blueprints, Factory
from parqour.worlds.course.pictures.painter import still
from parqour.worlds.course.pictures.pixels import batch_class
from parqour.worlds.course.rules.batch import State
from parqour.worlds.course.rules.progress import ClearRun, clear_run
from parqour.worlds.course.rules.state import RUNNER
from parqour.worlds.course.schema import Course

TRAIL = ["x", "y", "z", "checkpoints", "reward", "checkpoint_reward", "falls", "termination"]
TRAIL += ["gliding", "advanced", "touched"]
HOP = np.dtype([(name, RUNNER[name]) for name in TRAIL])
FEWEST_DRAWN = 64
CELLS_AT_ONCE = 800_000  # Layouts are drawn ahead in bulk, which is far cheaper for each.


class Upcoming:
    """The layouts that are to come. Few are drawn at first, as the rest may never be wanted."""

    def __init__(self, factory: Factory, numbers: Ints) -> None:
        self.factory, self.numbers, self._taken = factory, numbers, 0
        self._ready: Blueprints | None = None

    def take(self, count: int) -> Blueprints:
        if self._ready is None or len(self._ready.numbers) < count:
            repeats = len(np.unique(self.numbers)) < len(self.numbers)
            amount = len(self.numbers) if repeats else max(count, 2 * self._taken, FEWEST_DRAWN)
            self._ready = self.factory.draw(self.numbers[:amount])
        ready, self._ready = self._ready, self._ready.take(slice(count, None))
        self.numbers, self._taken = self.numbers[count:], self._taken + count
        return ready.take(slice(count))


class CourseSlots(Slots):
    """`reset(options={"layout": 7})` chooses a layout; otherwise it is one of `layouts`.

    With `shaping`, `info["shaping"]` is gamma Phi(s') - Phi(s), where Phi is 0 at terminal states.
    Adding that spreads the checkpoints' rewards over the distance, and changes the return of
    every episode that ends by the same amount (Ng et al., 1999). `info["progress"]` is then the
    cells that a step gained on the finish. With `reuse`, each layout that is drawn serves about so
    many episodes.

    With `exploring_starts`, that share of the envs often start from a state that they have reached.

    With `trails`, `info["trail"]` is HOP [envs, most hops], of which `info["hops"]` count: each
    place where the runner touched down in the step, with the step's totals so far. Its `touched`
    has a bit for each kind of block that the hop touched, and that has a reward.
    """

    reset_options = ("layout",)

    def __init__(
        self,
        course: Course,
        count: int,
        layouts: Sequence[int] = TRAINING,
        runners: int = 1,
        shaping: bool = False,
        camera: str = "chase",
        reuse: int = 1,
        trails: bool = False,
        exploring_starts: float = 0.0,
    ) -> None:
        self.factory = Factory(course)
        self.batch = batch_class(course)(self.factory, count // max(runners, 1), runners)
        if count % runners:
            raise InputError(f"{count} envs do not divide into races of {runners} runners.")
        if not len(layouts):
            raise InputError("layouts: there are none to draw from.")
        self.count, self.runners, self.layouts, self.camera = count, runners, layouts, camera
        self.reuse = reuse
        self._rewarding = (1 << np.flatnonzero(self.factory.rules.blocks["reward"])).sum()
        if trails:
            self.batch.keep_trails()
        self.time_limit = self.factory.time_limit
        self.observation_space = Box(0, 255, self.batch.observation_shape, np.uint8)
        self.action_space = Discrete(len(course.actions))
        self._clear_run = clear_run(self.factory) if shaping else None
        if exploring_starts and runners > 1:
            raise InputError(
                "exploring_starts: the runners of a race start together. Leave it out."
            )
        self._starts = ExploringStarts(self.batch, exploring_starts) if exploring_starts else None
        self.seed(np.random.default_rng(0))

    def measure_progress(self) -> None:
        """From now on, give what `shaping` adds to the info."""
        self._clear_run = clear_run(self.factory)

    def seed(self, random: np.random.Generator) -> None:
        self.random, self._drawn = random, 0
        self._stock = Upcoming(self.factory, NO_SLOTS)
        self._own_random: dict[int, np.random.Generator] = {}
        self.batch.random[:] = seeded(random.integers(2**63, size=len(self.batch.random)))

    def seed_slot(self, slot: int, random: np.random.Generator) -> None:
        race, seat = divmod(slot, self.runners)
        if not seat:
            self._own_random[race] = random
            self.batch.random[race] = seeded(random.integers(2**63, size=1))[0]

    def start(self, slots: Ints, options: dict[str, object]) -> None:
        if self._starts is not None and not len(
            slots := self._starts.start(slots, self.random, bool(options))
        ):
            return
        races = slots[:: self.runners] // self.runners
        if "layout" in options:
            numbers = per_slot(options, "layout", races, self.count // self.runners)
            self.batch.load(races, self.factory.draw(numbers))
        elif self._own_random:
            sources = (self._own_random.get(race, self.random) for race in races.tolist())
            numbers = np.concatenate([self._choose(random, 1) for random in sources])
            self.batch.load(races, self.factory.draw(numbers))
        else:
            self.batch.load(races, self._take(len(races)))

    def _choose(self, random: np.random.Generator, count: int) -> Ints:
        places = random.integers(len(self.layouts), size=count)
        if isinstance(self.layouts, range):
            return self.layouts.start + self.layouts.step * places
        return np.asarray(self.layouts)[places]

    def _take(self, count: int) -> Blueprints:
        if len(self._stock.numbers) < count:
            most = CELLS_AT_ONCE // (self.factory.length * self.factory.width)
            amount = count * max(1, min(self._drawn, most) // count)
            numbers = np.resize(self._choose(self.random, -(-amount // self.reuse)), amount)
            self._stock, self._drawn = Upcoming(self.factory, numbers), self._drawn + amount
        return self._stock.take(count)

    def step(self, actions: ArrayLike, idle: Ints = NO_SLOTS) -> tuple[Floats, Ints, Info]:
        run, seats = self._clear_run, self.batch.seats
        before = None if run is None else (self._potential(run), run.steps_left(seats))
        self.batch.step(actions)
        info = {key: seats[key].copy() for key in ("collisions", "falls")}
        if self.batch.trails.size:
            info["hops"] = seats["hops"].copy()
            info["trail"] = self.batch.trails[:, : info["hops"].max()][TRAIL].astype(HOP)
            info["trail"]["touched"] &= self._rewarding
        if run is not None and before is not None:
            info["shaping"] = self.factory.course.gamma * self._potential(run) - before[0]
            info["progress"] = before[1] - run.steps_left(seats)
            if self.batch.planes.visits:
                info["visits"] = self.batch.visits_here()
        termination = seats["termination"].copy()
        if self._starts is not None:
            info["exploring"] = self._starts.exploring.copy()
            termination[self._starts.watch(self.random)] = CUT_SHORT
        return seats["reward"].copy(), termination, info

    def step_alone(self, action: ArrayLike) -> tuple[Any, float, int, dict[str, Any]]:
        if self._clear_run is not None or self._starts is not None or self.batch.trails.size:
            return super().step_alone(action)
        observation = self.batch.step_alone(action)
        x, y, z, checkpoints, termination, _, reward, _, *tally = self.batch.runners.item()
        info = {
            "layout": self.batch.numbers.item(),
            "position": [x - self.factory.width // 2, y, z],
        }
        info["checkpoints"], info["collisions"], info["falls"] = checkpoints, tally[0], tally[1]
        return observation, reward, termination, info

    def _potential(self, run: ClearRun) -> Floats:
        return run.value(self.batch.seats) * (self.batch.seats["termination"] == RUNNING)

    def observe(self, slots: Ints | None = None) -> NDArray[np.number]:
        return self.batch.observe(slots)

    def describe(self) -> Info:
        seats = self.batch.seats
        position = np.empty((self.count, 3), np.int32)
        position.T[:] = seats["x"] - self.factory.width // 2, seats["y"], seats["z"]
        info = {"layout": self.batch.numbers.repeat(self.runners), "position": position}
        info["checkpoints"] = seats["checkpoints"].copy()
        return info | ({"place": seats["place"].copy()} if self.runners > 1 else {})

    def render(self, slot: int) -> Image:
        return still(self.batch, slot, self.camera)

    def snapshot(self) -> Tree:
        return {
            "batch": self.batch.state._asdict(),
            "visits": self.batch.visits,
            "changes": self.batch.changes,
            "starts": {} if self._starts is None else self._starts.arrays,
            "random": generator_state(self.random),
            "drawn": self._drawn,
            "stock": self._stock.numbers,
        }

    def restore(self, snapshot: Tree) -> None:
        self.batch.restore(State(**snapshot["batch"]))
        fill(self.batch.changes, snapshot.get("changes", {}))
        if len(self.batch.visits):
            self.batch.visits[:] = snapshot["visits"]
        if self._starts is not None:
            fill(self._starts.arrays, snapshot["starts"])
        set_generator(self.random, snapshot["random"])
        self._drawn = int(snapshot["drawn"])
        self._stock = Upcoming(self.factory, snapshot["stock"])
