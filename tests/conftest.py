import json
import subprocess
import sys
from dataclasses import dataclass

import pytest

import parqour
from parqour.cli import main


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command in this process, which spares each test its imports."""

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["parqour", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Printed(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def spawn():
    """Start the command as a process of its own, and make sure that it ends with the test."""
    started = []

    def start(*words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(
            subprocess.Popen([sys.executable, "-m", "parqour", *map(str, words)], **pipes | options)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def river_run(tmp_path_factory):
    """A briefly trained DQN, which several tests share and none changes."""
    out = tmp_path_factory.mktemp("shared") / "river"
    return parqour.train("river-run", agent="dqn", steps=100_000, out=out)
