"""Gymnasium's view of a world. Nothing heavy is imported until an env is made."""

import gymnasium

from parqour.worlds.builtin import BUILTINS


def register() -> None:
    """Register `parqour/World-v0`, which takes `world=`, and one id for each built-in."""
    ids = {name.title().replace("-", ""): {"world": name} for name in BUILTINS}
    for name, arguments in {"World": {}, **ids}.items():
        gymnasium.register(
            f"parqour/{name}-v0",
            entry_point="parqour.env_factory:make_env",
            vector_entry_point="parqour.env_factory:make_vector_env",
            kwargs=arguments,
        )
