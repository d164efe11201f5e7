"""Results that show themselves in Jupyter."""

import sys
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any


class Displayed:
    def _repr_html_(self) -> str:
        # The pictures are in a layer above every result, and are loaded only in a notebook.
        return str(import_module("parqour.views.notebook").html_of(self))


@dataclass
class Subject:
    """What a result is about, for its picture. It makes no two results unequal."""

    world: Any = field(default=None, compare=False)
    table: Any = field(default=None, compare=False)


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")
