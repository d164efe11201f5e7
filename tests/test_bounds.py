import os
import subprocess
import sys
from pathlib import Path


def test_compiled_code_stays_in_bounds():
    here = Path(__file__).parent
    files = [here / name for name in ("test_properties.py", "test_fuzzing.py")]
    command = [sys.executable, "-m", "pytest", "-q", "-n0", "-p", "no:cacheprovider", *files]
    done = subprocess.run(
        command, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:]
