"""Results that show themselves in Jupyter."""

import sys
from collections.abc import Callable
from typing import ClassVar


class Displayed:
    # The package sets this as it is imported, since the pictures are drawn far above any result.
    html_of: ClassVar[Callable[[object], str]]

    def _repr_html_(self) -> str:
        return Displayed.html_of(self)


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")
