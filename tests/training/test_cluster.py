"""A sweep on a real Ray cluster of two nodes, all on loopback."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import wait_until

from parqour._util.compiled import cache_root

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Ray runs one node only on Windows")
SWEEP = [
    "sweep",
    "frozen-lake",
    "--vary",
    "epsilon=0.1,0.3",
    "--seeds",
    6,
    "--steps",
    2 * 10**7,
    "--json",
]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def cluster():
    with tempfile.TemporaryDirectory(
        ignore_cleanup_errors=True
    ) as scratch:  # Socket paths must be short.
        # Without this file, Ray asks the clouds' metadata addresses where it is running.
        Path(scratch, "ray_bootstrap_config.yaml").write_text("{}")
        env = os.environ | {
            "HOME": scratch,
            "RAY_TMPDIR": scratch,
            "NUMBA_CACHE_DIR": str(cache_root()),
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Keeps every address on loopback.
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # Ray reports that reports are off.
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "500",
        }
        script = [sys.executable, Path(__file__).with_name("two_nodes.py")]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        # Closing its stdin shuts the cluster down.
        with subprocess.Popen(script, cwd=scratch, env=env, **pipes) as nodes:
            yield nodes.stdout.readline().strip(), env, nodes


def test_a_cluster_gives_the_same_rows_though_a_node_is_killed(cluster, spawn, cli):
    address, env, nodes = cluster
    assert address.startswith("127.0.0.1:")
    process = spawn(*SWEEP, "--ray", address, "--out", "remote", env=env)
    wait_until(lambda: len(list(Path("remote/parts").glob("[0-9]*.json"))) >= 3, process)
    print(file=nodes.stdin, flush=True)
    assert nodes.stdout.readline() == "killed\n"
    assert len(list(Path("remote/parts").glob("[0-9]*.json"))) < 12
    out, err = process.communicate(timeout=180)
    assert process.returncode == 0, err
    assert json.loads(out)["rows"] == cli(*SWEEP, "--out", "local").json["rows"]
    assert Path("remote/runs.csv").read_text() == Path("local/runs.csv").read_text()


def test_an_address_where_nothing_answers_is_refused(cli):
    printed = cli("sweep", "cliff", "--ray", f"127.0.0.1:{free_port()}")
    assert (printed.status, "nothing answers" in printed.err) == (2, True)
