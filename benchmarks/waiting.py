"""How long a user waits for whole commands, from start to exit.

python benchmarks/waiting.py                              # the headline commands
python benchmarks/waiting.py --beside ../old/src          # and the same with another version
python benchmarks/waiting.py "train cliff" --repeats 5    # any others
"""

import argparse
import shlex
from pathlib import Path

import numpy as np
from measuring import command_seconds, report

COURSES = Path(__file__).resolve().with_name("courses")
COMMANDS = [
    "train pitfall-grid",
    "train river-run",
    "train gauntlet",
    "train sky-tower",
    "train carousel.toml",
    "train fairground.toml",
    "grade optimal --world gauntlet",
]


def waited(line, source=None):
    words = [COURSES / word if (COURSES / word).is_file() else word for word in shlex.split(line)]
    return command_seconds(words, source=source)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("commands", nargs="*", default=COMMANDS)
    parser.add_argument("--beside", type=Path, help="the src folder of another version")
    parser.add_argument("--repeats", type=int, default=3)
    asked = parser.parse_args()
    sources = [None, asked.beside] if asked.beside else [None]
    for source in sources:  # Compiling is not timed.
        waited("train moving-parts --agent planner --steps 5000", source)
    for line in asked.commands:
        times = np.array([[waited(line, one) for one in sources] for _ in range(asked.repeats)]).T
        report(line[:57], times[0], "s")
        if asked.beside:
            report(
                f"  the other version takes {np.median(times[1]):.3g} s",
                times[1] / times[0],
                "times",
            )
