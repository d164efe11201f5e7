"""Running a sweep's jobs, and storing each as it ends so that none is done twice."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib

from parqour._util.files import write_text
from parqour.agents.registry import stored_settings
from parqour.errors import InputError
from parqour.runs import folder
from parqour.training.sweeps.cases import Design, Job
from parqour.training.sweeps.results import Sweep
from parqour.training.sweeps.worker import JobResult, Trial, run_job
from parqour.worlds.registry import build_world
from parqour.worlds.schema import STORED_KEY

MANIFEST, PARTS = "sweep.json", "parts"


def run_sweep(
    design: Design,
    out: Path | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Sweep:
    """`progress` is told how many runs are done, and how many there are."""
    if workers is not None and workers < 1:
        raise InputError(f"jobs: should be 1 or more; it is {workers}.")
    stored = {"format": folder.FORMAT, "design": design.model_dump(mode="json")}
    # Named after the design, so that the same command finds its own folder again.
    path = out or folder.default_folder(f"sweep-{design.world['name']}-{folder.digest(stored)[:8]}")
    if (released := _as_released(design, _read(path / MANIFEST))) is not None:
        design, stored = released, _read(path / MANIFEST)
    elif _read(path / MANIFEST) != stored:
        if (path / MANIFEST).exists():
            raise InputError(f"{path}: this folder holds a different sweep. Name a new one.")
        folder.check_empty(path)
    with folder.locked(path):
        write_text(path / MANIFEST, json.dumps(stored))
        by_case = [design.jobs(index) for index in range(len(design.cases))]
        jobs = [job for case in by_case for job in case]
        done = {job.name: _read(path / PARTS / f"{job.name}.json") for job in jobs}
        left = [
            job for job in jobs if not done[job.name] or any(t["error"] for t in done[job.name])
        ]
        left = jobs if design.has_own_code else left  # It may have been edited since.
        total = design.seeds * len(design.cases)
        count = total - sum(len(job.seeds) for job in left)
        for name, trials in _results(left, workers, ray) if left else ():
            write_text(path / PARTS / f"{name}.json", json.dumps(trials))
            done[name], count = trials, count + len(trials)
            if progress:
                progress(count, total)
        trials_by_case = [
            [Trial(**trial) for job in case for trial in done[job.name]] for case in by_case
        ]
        sweep = Sweep(path, design, trials_by_case)
        sweep.write_tables()
    return sweep


def _as_released(design: Design, stored: Any) -> Design | None:
    """Return the design under the rules of release 0.2.0, if that release began it here."""
    world = design.world | {STORED_KEY: min(2, design.world[STORED_KEY])}
    with suppress(InputError, LookupError, TypeError):
        old = stored["design"]
        cases = [(case["values"], stored_settings(case["settings"])) for case in old["cases"]]
        if (
            stored["format"] == 2
            and old["seeds"] == design.seeds
            and build_world(old["world"] | {STORED_KEY: 2}) == build_world(world)
            and cases == [(case.values, stored_settings(case.settings)) for case in design.cases]
        ):
            return design.model_copy(update={"world": world})
    return None


def _results(jobs: Sequence[Job], workers: int | None, ray: str | None) -> Iterator[JobResult]:
    if ray is not None:
        from parqour.training.sweeps.cluster import on_cluster

        return on_cluster(jobs, ray)
    # Compiled loops let go of the interpreter, so threads do for tables. The rest get processes.
    workers = min(len(jobs), workers or joblib.cpu_count())
    backend = "threading" if all(job.case.compiled for job in jobs) else "loky"
    parallel = joblib.Parallel(workers, backend, return_as="generator_unordered", batch_size=1)
    return parallel(map(joblib.delayed(run_job), jobs))


def _read(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
