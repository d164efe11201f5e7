"""Running a sweep's jobs on a Ray cluster. They travel as data, so no disk is shared."""

import os
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from importlib.metadata import version
from urllib.parse import urlsplit

from parqour.errors import InputError, needing_extra
from parqour.training.sweeps.cases import Job
from parqour.training.sweeps.worker import JobResult, Trial, run_job

RETRIES = 5  # Of a job whose worker dies.


def on_cluster(jobs: Sequence[Job], address: str) -> Iterator[JobResult]:
    with redirect_stdout(sys.stderr):  # Ray prints its warnings, which would spoil `--json`.
        yield from _results(jobs, address)


def _results(jobs: Sequence[Job], address: str) -> Iterator[JobResult]:
    # Under `uv run`, Ray would otherwise upload the whole working folder to the cluster.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    with needing_extra("cluster"):
        import ray
    _check_reachable(address)
    own = not ray.is_initialized()
    try:
        if own:
            ray.init(address, logging_level="ERROR", log_to_driver=False)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(f"ray: {error}") from None
    try:
        task, mine = ray.remote(max_retries=RETRIES)(_run_if_alike), version("parqour")
        waiting = {task.remote(job, mine): job for job in jobs}
        while waiting:
            for ready in ray.wait(list(waiting), timeout=1)[0]:
                job = waiting.pop(ready)
                try:
                    yield ray.get(ready)
                except ray.exceptions.RayError as error:
                    reason = str(error).strip().splitlines()[-1]
                    yield job.name, [Trial(seed=s, error=reason).model_dump() for s in job.seeds]
    finally:
        if own:
            ray.shutdown()


def _run_if_alike(job: Job, wanted: str) -> JobResult:
    if version("parqour") != wanted:
        raise RuntimeError(f"a worker has Parqour {version('parqour')}, not {wanted}")
    return run_job(job)


def _check_reachable(address: str) -> None:
    """Ray would try a wrong address for minutes, or start a cluster of its own for "local"."""
    if address == "auto":
        return
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        if not (place.hostname and place.port):
            raise ValueError
        socket.create_connection((place.hostname, place.port), timeout=5).close()
    except ValueError:
        raise InputError(
            f"ray: {address!r} should be HOST:PORT, ray://HOST:PORT or auto."
        ) from None
    except OSError as error:
        raise InputError(
            f"ray: nothing answers at {address}: {error}. Start the cluster."
        ) from None
