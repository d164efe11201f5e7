"""A run, as its folder holds it."""

import csv
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from gymnasium import Env
from numpy.typing import ArrayLike

from parqour._util.arrays import Floats, Ints
from parqour._util.displayed import Displayed
from parqour.agents.policy import TrainedPolicy
from parqour.agents.registry import family_of, stored_settings
from parqour.agents.settings import Settings
from parqour.envs.spaces import Batchable
from parqour.errors import InputError, blame
from parqour.runs import folder
from parqour.runs.migrations import migrated
from parqour.solver.metrics import Grade
from parqour.worlds.builtin import BUILTINS
from parqour.worlds.catalog import WorldLike, load, stand_in
from parqour.worlds.gym.own_envs import EnvLike
from parqour.worlds.kind import WorldKind
from parqour.worlds.registry import build_world, kind_of
from parqour.worlds.schema import Model, World, validate

if TYPE_CHECKING:
    from torch.nn import Module

STAGES = ("early", "middle")
EVALUATIONS = "evaluations.csv"


def policy_file(stage: str) -> str:
    return folder.POLICY if stage == "final" else f"policies/{stage}.safetensors"


class Record(Model):
    """The keys of `run.json`."""

    format: int = folder.FORMAT
    id: str
    status: Literal["unfinished", "finished", "diverged"] = "unfinished"
    world: dict[str, Any]
    settings: dict[str, Any]
    seed: int
    versions: dict[str, str]
    device: str | None = None  # Where it last trained. Format 1 did not say.
    steps: int = 0
    episodes: int = 0
    seconds: float = 0.0
    first_finish: tuple[int, int] | None = None  # The episode and the step.
    policy_steps: dict[str, int] = {}  # When each stored policy was taken.
    grade: Grade | None = None
    files: dict[str, dict[str, Any]] = {}


@dataclass(eq=False)
class Run(Displayed):
    path: Path
    record: Record = field(repr=False)
    # The user's own module, if the run has one.
    own_network: "Module | None" = field(default=None, repr=False)

    @cached_property
    def world(self) -> World:
        with blame(self.path / folder.MANIFEST):
            return build_world(self.record.world)

    @cached_property
    def kind(self) -> WorldKind:
        return kind_of(self.world)

    @cached_property
    def settings(self) -> Settings:
        with blame(self.path / folder.MANIFEST):
            return stored_settings(self.record.settings)

    @property
    def grade(self) -> Grade:
        if self.record.grade is None:
            raise InputError(f"{self.path}: it has no grade yet. Run `parqour resume {self.path}`.")
        return self.record.grade.about(self.world)

    @property
    def steps(self) -> int:
        return self.record.steps

    @property
    def episodes(self) -> int:
        return self.record.episodes

    @property
    def seconds(self) -> float:
        """Training time alone."""
        return self.record.seconds

    def agent(self, stage: str = "final") -> TrainedPolicy:
        weights = folder.read_weights(self.path, policy_file(stage), self.record.files)
        return family_of(self.settings.agent).policy(
            self.kind, self.settings, weights, self.own_network
        )

    @cached_property
    def _final(self) -> TrainedPolicy:
        return self.agent()

    def policy(self, observations: Batchable, action_mask: ArrayLike | None = None) -> Ints:
        """Return the greedy action for each of a batch of the env's own observations."""
        return self._final(observations, action_mask)

    def q_values(self, observations: Batchable) -> Floats:
        """Return the learner's own Q-values, [batch, actions], for a batch of observations."""
        with self._final.taking(observations):
            return self._final.q_values(observations)

    @property
    def network(self) -> "Module":
        """The DQN's module, from a tensor of observations as the env gives them to `q_values`."""
        return self._final.module()

    @property
    def has_own_view(self) -> bool:
        """Whether its learner sees more than its world's own observation."""
        return self._final.kind.world != self.world

    def make_env(self, world: WorldLike | None = None, **options: Any) -> Env:
        """Return a Gymnasium env, of its own world or another, whose observations `policy` takes.

        The options are those of `gymnasium.make`. A run on one layout gets that layout.
        """
        kind = self._final.kind if world is None else self._final.playing_in(load(world))
        if world is None and self.settings.layout is not None:
            options.setdefault("layouts", [self.settings.layout])
        return kind.make_env(**options)

    @property
    def q(self) -> Floats:
        """The learned Q-values, [states, actions], for a world whose observation is the state."""
        return self._final.q_table()

    @property
    def metrics(self) -> dict[str, Floats]:
        """The columns of `metrics.csv`: means for each bin of episodes."""
        return self._columns(folder.METRICS)

    @property
    def evaluations(self) -> dict[str, Floats]:
        """How a network's greedy policy scored at intervals; empty for a table."""
        return self._columns(EVALUATIONS) if EVALUATIONS in self.record.files else {}

    def _columns(self, name: str) -> dict[str, Floats]:
        lines = folder.read_file(self.path, name, self.record.files).decode().splitlines()
        columns = zip(*csv.reader(lines), strict=True)
        return {key: np.array([float(cell or "nan") for cell in cells]) for key, *cells in columns}


def load_run(
    path: str | PathLike[str], network: "Module | None" = None, env: EnvLike | None = None
) -> Run:
    """Open a run folder, which holds no code.

    If it was trained with your own module or env object, pass a like one as `network` or `env`.
    """
    path = Path(path).expanduser()
    keys = folder.read_manifest(path)
    with blame(path / folder.MANIFEST):
        run = Run(path, validate(Record, migrated(keys)), network)
    if env is not None:
        stand_in(run.record.world, env)
    if folder.POLICY in run.record.files:
        folder.read_file(run.path, folder.POLICY, run.record.files)
    return run


def run_of(policy: object) -> Run | None:
    """Return the run whose `policy` this is, if it is any run's."""
    owner = getattr(policy, "__self__", None)
    return owner if isinstance(owner, Run) else None


def is_run_folder(subject: object) -> bool:
    """Tell a run's path from a world's name. A folder with no run in it may share a built-in's."""
    if not isinstance(subject, str | PathLike):
        return False
    return Path(subject, folder.MANIFEST).is_file() or (
        Path(subject).is_dir() and subject not in BUILTINS
    )
