"""The worlds that ship with Parqour: every `.toml` file in this folder."""

from pathlib import Path

BUILTINS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
