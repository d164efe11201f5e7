"""A DQN's network as an ONNX file."""

import logging
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from parqour._util.files import check_output, write_output
from parqour.errors import InputError, needing_extra
from parqour.runs.run import Run

CHECKED = 200  # Observations on which the file must agree with the network.
WITHIN = 1e-3  # Of the largest Q-value.


def export_onnx(run: Run, path: Path) -> float:
    """Write `observations` -> `q_values`. Return how far onnxruntime is from the run."""
    check_output(path, "an ONNX model", (".onnx",))
    network = run.network
    if getattr(run.settings, "retired", {}).get("network") == "lookahead":
        raise InputError("the look-ahead layer has no form in ONNX. Train a new run.")
    with needing_extra("onnx"):
        import onnxruntime
        import onnxscript  # noqa: F401
    with needing_extra("dqn"):
        import torch

    observations = _observations(run)
    if (
        run.kind.encoding.map_planes() is not None
    ):  # It draws each distinct cell once, which ONNX cannot.
        network = torch.nn.Embedding.from_pretrained(
            torch.tensor(run.q, dtype=torch.float32)
        ).eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    # PyTorch imports the part of onnxscript that it needs only now, and some versions print.
    with needing_extra("onnx"), warnings.catch_warnings(action="ignore"), redirect_stdout(None):
        program = torch.onnx.export(
            network,
            (torch.as_tensor(observations[:2]),),
            input_names=["observations"],
            output_names=["q_values"],
            dynamic_shapes=({0: "batch"},),
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    model.producer_name = "Parqour"
    if getattr(network, "needs_visits", False):
        model.metadata_props.add(key="view.visits", value="true")
    for node in model.graph.node:  # These hold the paths of this machine's source files.
        del node.metadata_props[:]
    data = model.SerializeToString()
    session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    with torch.no_grad():
        expected = run.network(torch.as_tensor(observations)).numpy()
    error = float(abs(session.run(None, {"observations": observations})[0] - expected).max())
    if not error <= WITHIN * abs(expected).max():
        raise InputError(f"onnxruntime's Q-values differ from the run's by {error:.3g}.")
    write_output(path, data)
    return error


def _observations(run: Run) -> np.ndarray:
    """Return what the network sees in random play."""
    kind, seen = run.agent().kind, list[np.ndarray]()
    random, actions = np.random.default_rng(0), len(kind.action_names())

    def explore(batch: np.ndarray, action_mask: np.ndarray | None) -> np.ndarray:
        seen.extend(kind.encoding.as_arrays(batch))
        draws = random.random((len(batch), actions)) + (0 if action_mask is None else action_mask)
        return kind.encoding.first_action + draws.argmax(axis=1)

    with kind.play.player(explore) as player:
        for _ in player.play(range(CHECKED)):
            if len(seen) >= CHECKED:
                break
    array = np.array(seen[: 5 * CHECKED])
    return array.astype(np.float32) if array.dtype == float else array
