"""A learner's or an env's whole state, as a tree of arrays that can be stored without pickle."""

import json
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

Tree: TypeAlias = dict[str, Any]  # Each value is an array, a number or another tree.


def generator_state(random: np.random.Generator) -> np.ndarray:
    return np.array(json.dumps(random.bit_generator.state))


def set_generator(random: np.random.Generator, state: np.ndarray) -> None:
    random.bit_generator.state = json.loads(state.item())


def fill(arrays: Mapping[str, np.ndarray], stored: Tree) -> None:
    """Copy the stored arrays into those of the same names, which compiled code may hold."""
    for name, array in arrays.items():
        np.copyto(array, stored[name].reshape(array.shape), casting="equiv")


def flatten(tree: Tree) -> dict[str, np.ndarray]:
    flat: dict[str, np.ndarray] = {}
    for name, value in tree.items():
        if isinstance(value, dict):
            flat |= {f"{name}/{inner}": array for inner, array in flatten(value).items()}
        else:
            flat[name] = np.asarray(value)
    return flat


def unflatten(flat: Mapping[str, np.ndarray]) -> Tree:
    tree: Tree = {}
    for path, array in flat.items():
        *branches, leaf = path.split("/")
        place = tree
        for branch in branches:
            place = place.setdefault(branch, {})
        place[leaf] = array
    return tree
