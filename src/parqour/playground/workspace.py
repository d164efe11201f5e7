"""The folder in which the playground started, and the worlds and runs that it can open."""

from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

import tomlkit

from parqour.errors import InputError, blame, unknown
from parqour.playground.editing import map_string
from parqour.playground.loading import check_length, check_runs_no_code
from parqour.runs.folder import MANIFEST, digest
from parqour.runs.run import is_run_folder, load_run
from parqour.worlds.builtin import BUILTINS
from parqour.worlds.catalog import locate
from parqour.worlds.grid.importing import drawn_from_rewards
from parqour.worlds.gym.schema import PREFIX
from parqour.worlds.reading import read_keys, read_text
from parqour.worlds.schema import STORED_KEY, printable

Source = Literal["new", "built-in", "file", "run"]
BLANKS = {path.stem: path for path in Path(__file__).with_name("blanks").glob("*.toml")}
ENVS = ("FrozenLake-v1", "CliffWalking-v1")
MOST_LISTED = 60


class Opened(NamedTuple):
    text: str
    name: str
    file: Path | None = None  # Only a TOML file of the user's is ever written back.
    digest: str | None = None
    run: Path | None = None


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._given: Path | None = None

    def open_given(self, subject: str) -> Opened:
        """Open what the command line names, which may lie anywhere."""
        if is_run_folder(subject):
            return _run(Path(subject).resolve())
        if subject in BUILTINS or subject.startswith(PREFIX):
            return self.open("built-in", subject)
        self._given = locate(subject).resolve()
        with blame(subject):
            return _file(self._given)

    def open(self, source: Source, name: str) -> Opened:
        """Open what a page names."""
        if source == "run":
            return _run(self._inside(name))
        if source == "file":
            with blame(name):
                return _file(self._inside(name))
        if name.startswith(PREFIX):
            check_runs_no_code(keys := {"kind": "gym", "id": name.removeprefix(PREFIX)})
            return Opened(_as_toml(keys), keys["id"])
        known = BLANKS if source == "new" else BUILTINS
        if name not in known:
            raise InputError(unknown("world", name, known))
        return Opened(read_text(known[name]), name)

    def listing(self) -> dict[str, list[str]]:
        """Return the world files and the runs that lie here, newest first."""

        def newest(*patterns: str) -> list[Path]:
            found = (path for one in patterns for path in islice(self.root.glob(one), 1000))
            own = [path for path in found if path.is_file() and self._holds(path)]
            return sorted(own, key=lambda path: -path.stat().st_mtime)[:MOST_LISTED]

        worlds = [one for one in newest("*.toml", "runs/*.toml") if one.name != "pyproject.toml"]
        runs = [manifest.parent for manifest in newest(f"runs/*/{MANIFEST}", f"*/{MANIFEST}")]
        return {"worlds": [*map(self.name_of, worlds)], "runs": [*map(self.name_of, runs)]}

    def name_of(self, path: Path) -> str:
        return printable(
            str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)
        )

    def file_to_write(self, name: str) -> Path:
        if (file := self._inside(name.strip())).suffix.lower() != ".toml":
            raise InputError(f"{name}: the name of a world file ends in .toml.")
        return file

    def check_runs_folder(self) -> None:
        self._inside("runs")

    def _holds(self, path: Path) -> bool:
        """Links are followed first, so none leads out."""
        return (real := path.resolve()).is_relative_to(self.root) or real == self._given

    def _inside(self, name: str) -> Path:
        if name != printable(name) or not self._holds(self.root / name):
            raise InputError(f"{printable(name)}: the playground keeps to its folder, {self.root}.")
        return (self.root / name).resolve()


def _file(path: Path) -> Opened:
    """A faulty TOML file opens too, so that it can be mended. Any other kind is converted."""
    if path.suffix.lower() == ".toml":
        check_length(text := read_text(path))
        return Opened(text, printable(path.stem), path, digest(path.read_bytes()))
    keys = read_keys(path)
    keys = dict(drawn_from_rewards(keys) if "rewards" in keys else keys)
    name = keys.pop("name")
    return Opened(_as_toml(keys), name)


def _run(path: Path) -> Opened:
    run = load_run(path)
    keys = run.world.model_dump(mode="json", exclude_defaults=True, exclude={STORED_KEY, "name"})
    return Opened(_as_toml({"kind": run.world.kind} | keys), run.world.name, run=path)


def _as_toml(keys: dict[str, Any]) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(one) for key, one in value.items() if one is not None}
        if isinstance(value, list | tuple):
            return [*map(plain, value)]
        return map_string(value.splitlines()) if isinstance(value, str) and "\n" in value else value

    check_length(str(keys))
    return tomlkit.dumps(plain(keys))
