"""Driving a learner: logging, checkpoints and the final grade happen between its yields."""

import platform
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import safetensors.numpy

from parqour._util.files import as_csv
from parqour._util.serialisation import Tree
from parqour.agents.registry import family_of
from parqour.agents.settings import Settings
from parqour.agents.tabular.own_rule import Rule
from parqour.errors import DivergedError, InputError
from parqour.grading.grade import grade_trained
from parqour.grading.probing import probe, with_faults
from parqour.grading.validation import COLUMNS
from parqour.runs import folder
from parqour.runs.run import EVALUATIONS, Record, Run, load_run, policy_file
from parqour.solver.metrics import Symptom
from parqour.training.monitors import Monitor, StopTraining, tensorboard
from parqour.training.signals import Interrupted, deferred_signals
from parqour.training.snapshots import PolicySnapshots, new_learner
from parqour.worlds.kind import WorldKind
from parqour.worlds.schema import validate

if TYPE_CHECKING:
    from torch.nn import Module

MONITOR_SECONDS = 0.2


def train(
    kind: WorldKind,
    settings: Settings,
    out: Path | None = None,
    network: "Module | None" = None,
    monitors: Sequence[Monitor] = (),
) -> Run:
    if out is not None:
        folder.check_empty(out)
    faults = probe(kind, settings)
    # The learner comes first, so that settings which it refuses leave no folder behind.
    with new_learner(kind, settings, network, curve=True) as snapshots:
        path = out or folder.fresh_folder(f"{kind.world.name}-{settings.agent}")
        with folder.locked(path):
            folder.check_empty(path)
            stored: dict[str, Any] = {
                "world": kind.world.model_dump(mode="json"),
                "settings": dict(settings),
            }
            record = Record(
                **stored,
                id=folder.run_id(**stored),
                seed=settings.seed,
                versions=_versions(settings),
                device=str(snapshots.learner.device),
            )
            session = Session(Run(path, record, network), snapshots, faults)
            session.write_record()
            if network is not None or settings.earlier_run:
                # Its first weights come from no seed of ours.
                session.save()
            return session.finish(monitors)


def resume(
    path: Path,
    steps: int | None = None,
    device: str | None = None,
    network: "Module | None" = None,
    monitors: Sequence[Monitor] = (),
    update: object = None,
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
        if update is not None and run.settings.own_code is None:
            raise InputError("update: this run has a built-in rule. Leave it out.")
        own = {} if update is None else {"update": Rule.of(update)}
        settings = run.settings.model_copy(update=own)
        faults = probe(run.kind, settings)
        resumed = checkpoint is not None
        with new_learner(run.kind, settings, network, curve=True, resumed=resumed) as snapshots:
            session = Session(run, snapshots, faults)
            if checkpoint is not None:
                snapshots.learner.restore(checkpoint["learner"])
                snapshots.restore(checkpoint["keeper"])
                session.seconds = float(checkpoint["seconds"])
            folder.remove_report(path)
            session.write_record(status="unfinished", device=str(snapshots.learner.device))
            return session.finish(monitors)


class Session:
    """One process's turn at a run. The caller holds the folder's lock."""

    def __init__(
        self, run: Run, snapshots: PolicySnapshots, faults: tuple[Symptom, ...] | None = None
    ) -> None:
        """`faults` are those that `probe` found in the user's own update rule."""
        self.run, self.snapshots, self.faults = run, snapshots, faults
        self.learner, self.seconds = snapshots.learner, 0.0

    def finish(self, monitors: Sequence[Monitor]) -> Run:
        try:
            return self._finish(monitors)
        except OSError as error:
            error.add_note(f"Once that is fixed, carry on with: parqour resume {self.run.path}")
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
            grade = with_faults(grade_trained(run.agent(), run.settings), self.faults)
            self.write_record(status="finished", grade=grade)
        except KeyboardInterrupt:
            raise Interrupted(run.path) from None
        return run

    def _learn(self, monitors: Sequence[Monitor], signals: list[int]) -> None:
        interval = self.run.settings.checkpoint_seconds
        clock = shown = perf_counter()
        due = clock + interval
        for _ in self.snapshots.train():
            if self.learner.diverged:
                self._give_up()
            paused = perf_counter()
            self.snapshots.watch()
            now, evaluator = perf_counter(), self.snapshots.evaluator
            self.seconds += (paused if evaluator and not evaluator.steers else now) - clock
            clock = now
            if signals:
                return
            if clock > shown + MONITOR_SECONDS:
                shown = clock
                try:
                    for monitor in monitors:
                        monitor("training", self.learner)
                except StopTraining:
                    break
            if clock > due:
                self.save()
                due = perf_counter() + interval
            clock = perf_counter()
        self.snapshots.watch(last=True)

    def _give_up(self) -> None:
        self._write_results(status="diverged")
        settings, record = self.run.settings, self.run.record
        cause = family_of(settings.agent).divergence_cause(settings)
        raise DivergedError(
            f"{self.run.path}: training diverged to NaN or infinity by step {record.steps:,}. The "
            f"likely cause is {cause}. The last good policy, from step "
            f"{record.policy_steps['final']:,}, is kept."
            + "".join(f"\n{fault.kind}: {fault.message}" for fault in self.faults or ())
        )

    def save(self) -> None:
        """The snapshots are stored under "keeper", as they have been since format 1."""
        state: Tree = {"learner": self.learner.snapshot(), "keeper": self.snapshots.snapshot()}
        state |= {"run": self.run.record.id, "steps": self.learner.steps, "seconds": self.seconds}
        folder.write_checkpoint(self.run.path, state)
        self._write_results()

    def _write_results(self, **changes: Any) -> None:
        history, policies = self.learner.history, self.snapshots.policies()
        table = history.table()
        contents = {
            folder.METRICS: as_csv(
                list(table), zip(*map(list, table.values()), strict=True)
            ).encode()
        }
        if self.snapshots.evaluations:
            contents[EVALUATIONS] = as_csv(("step", *COLUMNS), self.snapshots.evaluations).encode()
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
        changes = {"steps": done + steps, "episodes": None, "until_settled": False, "stop_at": None}
    if device is not None:
        if "device" not in run.record.settings and device not in ("cpu", "auto"):
            raise InputError(f"device: the {run.settings.agent} agent runs on the CPU alone.")
        changes["device"] = device
    settings = {key: changes.get(key, value) for key, value in run.record.settings.items()}
    validate(type(run.settings), settings)
    return Run(run.path, run.record.model_copy(update={"settings": settings}), run.own_network)


def _versions(settings: Settings) -> dict[str, str]:
    names = ["parqour", "numpy", "numba", "gymnasium", *family_of(settings.agent).libraries]
    versions = {"python": platform.python_version()}
    for name in names:
        with suppress(ImportError):
            versions[name] = version(name)
    return versions
