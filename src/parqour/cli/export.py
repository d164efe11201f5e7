from pathlib import Path
from typing import Annotated

import typer

import parqour
from parqour.cli.options import Imports, RunFolder
from parqour.cli.printing import say


def command(
    run: RunFolder,
    out: Annotated[Path, typer.Option(help="The .onnx file to write.")] = Path("policy.onnx"),
    _modules: Imports = None,
) -> None:
    """Write a DQN's network as ONNX, from `observations` to `q_values`."""
    error = parqour.export(run, out)
    say(f"Wrote {out}. In onnxruntime, its Q-values are within {error:.1g} of the run's.")
