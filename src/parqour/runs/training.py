"""Driving a learner: logging, checkpoints and the final grade happen between its yields."""

import platform
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import Any

import safetensors.numpy

from parqour.agents.settings import DqnSettings, TabularSettings
from parqour.errors import DivergedError, InputError
from parqour.files import as_csv
from parqour.runs import folder
from parqour.runs.assessing import assess
from parqour.runs.keeper import COLUMNS, Keeper
from parqour.runs.learners import kept_learner
from parqour.runs.monitors import Monitor, tensorboard
from parqour.runs.run import EVALUATIONS, Record, Run, load_run, policy_file
from parqour.runs.signals import Interrupted, deferred_signals
from parqour.states import Tree
from parqour.worlds.reading import World
from parqour.worlds.schema import validate

MONITOR_SECONDS = 0.2


def train(
    world: World,
    settings: TabularSettings | DqnSettings,
    out: Path | None = None,
    network: Any = None,
    monitors: Sequence[Monitor] = (),
) -> Run:
    if out is not None:
        folder.check_empty(out)
    # The learner comes first, so that settings which it refuses leave no folder behind.
    with kept_learner(world, settings, network) as keeper:
        path = out or folder.fresh_folder(f"{world.name}-{settings.agent}")
        with folder.locked(path):
            folder.check_empty(path)
            stored: dict[str, Any] = {
                "world": world.model_dump(mode="json"),
                "settings": settings.model_dump(),
            }
            record = Record(
                **stored,
                id=folder.run_id(**stored),
                seed=settings.seed,
                versions=_versions(settings),
                device=str(keeper.learner.device),
            )
            session = Session(Run(path, record, network), keeper)
            session.write_record()
            if network is not None:  # Its first weights come from no seed of ours.
                session.save()
            return session.finish(monitors)


def resume(
    path: Path,
    steps: int | None = None,
    device: str | None = None,
    network: Any = None,
    monitors: Sequence[Monitor] = (),
) -> Run:
    """Carry on from the last whole checkpoint, to the end or for `steps` more steps."""
    folder.read_manifest(path)
    with folder.locked(path):
        run = load_run(path, network)
        if run.record.status == "diverged":
            raise InputError(f"{path}: this run diverged, and would again. Train a new one.")
        if run.record.status == "finished" and steps is None:
            return run
        checkpoint = folder.read_checkpoint(path)
        if checkpoint is None and run.steps:
            raise InputError(f"{path / folder.CHECKPOINT}: this file is missing. Restore it.")
        if checkpoint is not None and checkpoint.get("run") != run.record.id:
            raise folder.damaged(path / folder.CHECKPOINT, "replaced by another run's")
        run = _changed(run, int(checkpoint["steps"]) if checkpoint else 0, steps, device)
        with kept_learner(run.world, run.settings, network) as keeper:
            session = Session(run, keeper)
            if checkpoint is not None:
                keeper.learner.restore(checkpoint["learner"])
                keeper.restore(checkpoint["keeper"])
                session.seconds = float(checkpoint["seconds"])
            folder.remove_report(path)
            session.write_record(status="unfinished", device=str(keeper.learner.device))
            return session.finish(monitors)


class Session:
    """One process's turn at a run. The caller holds the folder's lock."""

    def __init__(self, run: Run, keeper: Keeper) -> None:
        self.run, self.keeper, self.learner, self.seconds = run, keeper, keeper.learner, 0.0

    def finish(self, monitors: Sequence[Monitor]) -> Run:
        try:
            return self._finish(monitors)
        except OSError as error:
            error.add_note(f"Once that is mended, carry on with: parqour resume {self.run.path}")
            raise

    def _finish(self, monitors: Sequence[Monitor]) -> Run:
        run = self.run
        with deferred_signals() as signals, ExitStack() as stack:
            if run.settings.tensorboard:
                log = tensorboard(run.path / "tensorboard", self.learner.steps)
                monitors = [*monitors, stack.enter_context(log)]
            self._learn(monitors, signals)
            self.save()
            if signals:
                raise Interrupted(run.path, signals[0])
            for monitor in monitors:
                monitor("grading", self.learner)
        try:
            self.write_record(status="finished", grade=assess(run.agent()))
        except KeyboardInterrupt:
            raise Interrupted(run.path) from None
        return run

    def _learn(self, monitors: Sequence[Monitor], signals: list[int]) -> None:
        interval = self.run.settings.checkpoint_seconds
        clock = shown = perf_counter()
        due = clock + interval
        for _ in self.learner.run():
            if self.learner.diverged:
                self._give_up()
            self.keeper.watch()
            self.seconds, clock = self.seconds + (now := perf_counter()) - clock, now
            if signals:
                return
            if clock > shown + MONITOR_SECONDS:
                shown = clock
                for monitor in monitors:
                    monitor("training", self.learner)
            if clock > due:
                self.save()
                due = perf_counter() + interval
            clock = perf_counter()
        self.keeper.watch(last=True)

    def _give_up(self) -> None:
        self._write_results(status="diverged")
        settings, record = self.run.settings, self.run.record
        cause = "alpha or initial_q too large"
        if isinstance(settings, DqnSettings):
            cause = (
                f"a learning_rate ({settings.learning_rate:g}) or reward_scale "
                f"({settings.reward_scale:g}) too large, or an env that returns NaN"
            )
        raise DivergedError(
            f"{self.run.path}: training diverged to NaN or infinity by step {record.steps:,}. The "
            f"likely cause is {cause}. The last good policy, from step "
            f"{record.policy_steps['final']:,}, is kept."
        )

    def save(self) -> None:
        state: Tree = {"learner": self.learner.snapshot(), "keeper": self.keeper.snapshot()}
        state |= {"run": self.run.record.id, "steps": self.learner.steps, "seconds": self.seconds}
        folder.write_checkpoint(self.run.path, state)
        self._write_results()

    def _write_results(self, **changes: Any) -> None:
        history, policies = self.learner.history, self.keeper.policies()
        table = history.table()
        contents = {
            folder.METRICS: as_csv(
                list(table), zip(*map(list, table.values()), strict=True)
            ).encode()
        }
        if self.keeper.evaluations:
            contents[EVALUATIONS] = as_csv(COLUMNS, self.keeper.evaluations).encode()
        for stage, (_, weights) in policies.items():
            contents[policy_file(stage)] = safetensors.numpy.save(weights)
        # Until all are written, the manifest vouches for none, so a kill here leaves no mismatch.
        self.write_record(files={}, grade=None)
        self.write_record(
            files={
                name: folder.write_file(self.run.path, name, data)
                for name, data in contents.items()
            },
            steps=self.learner.steps,
            episodes=history.episodes,
            seconds=self.seconds,
            first_finish=history.first_finish,
            policy_steps={stage: step for stage, (step, _) in policies.items()},
            **changes,
        )

    def write_record(self, **changes: Any) -> None:
        self.run.record = self.run.record.model_copy(update=changes)
        folder.write_manifest(self.run.path, self.run.record.model_dump(mode="json"))


def _changed(run: Run, done: int, steps: int | None, device: str | None) -> Run:
    """Schedules are stored as rates and as `schedule_steps`, so a larger budget leaves them be."""
    changes: dict[str, Any] = {}
    if steps is not None:
        if steps < 1:
            raise InputError(f"steps: should be 1 or more; it is {steps}.")
        changes = {"steps": done + steps, "episodes": None, "until_settled": False}
    if device is not None:
        if "device" not in run.record.settings and device not in ("cpu", "auto"):
            raise InputError(f"device: the {run.settings.agent} agent runs on the CPU alone.")
        changes["device"] = device
    settings = {key: changes.get(key, value) for key, value in run.record.settings.items()}
    validate(type(run.settings), settings)
    return Run(run.path, run.record.model_copy(update={"settings": settings}), run.network)


def _versions(settings: TabularSettings | DqnSettings) -> dict[str, str]:
    names = ["parqour", "numpy", "numba", "gymnasium"] + ["torch"] * (settings.agent == "dqn")
    versions = {"python": platform.python_version()}
    for name in names:
        with suppress(ImportError):
            versions[name] = version(name)
    return versions
