"""The first screen: a picture of each world that can be opened."""

from parqour.playground.activities.activity import Activity
from parqour.playground.studio import Studio, data_url
from parqour.playground.workspace import BLANKS, ENVS
from parqour.worlds.builtin import BUILTINS
from parqour.worlds.catalog import load
from parqour.worlds.grid.pictures import GridPainter
from parqour.worlds.gym.schema import PREFIX
from parqour.worlds.pictures import Shot
from parqour.worlds.reading import read_keys
from parqour.worlds.registry import build_world, kind_of

SIZE = (384, 216)
GROUPS = {"grid": "grids", "gym": "grids", "course": "courses"}


class Gallery(Activity):
    def __init__(self, studio: Studio) -> None:
        super().__init__(studio)
        self.cards: list[dict[str, str | None]] = []
        self._undrawn: list[tuple[dict[str, str | None], str]] = []
        for source, files in (("new", BLANKS), ("built-in", BUILTINS)):
            for name, path in files.items():
                world = build_world(read_keys(path))
                title = f"A blank {world.kind}" if source == "new" else world.heading
                self._add(source, name, title, world.kind, str(path))
        for name in ENVS:
            self._add("built-in", PREFIX + name, f"Gymnasium's {name}", "gym", PREFIX + name)
        self._undrawn.sort(key=lambda one: one[0]["group"] == "courses")  # Grids compile nothing.

    def _add(self, source: str, name: str, title: str, kind: str, world: str) -> None:
        card: dict[str, str | None] = {"source": source, "name": name, "title": title}
        self.cards.append(card := card | {"group": GROUPS.get(kind, "others")})
        self._undrawn.append((card, world))

    def enter(self) -> None:
        self.publish("gallery", cards=self.cards)

    @property
    def is_moving(self) -> bool:
        return bool(self._undrawn)

    def tick(self) -> None:
        """One course at a time, so that a click never waits for the rest."""
        while self._undrawn:
            card, world = self._undrawn.pop(0)
            card["picture"] = _picture_of(world)
            if card["group"] == "courses" or self._undrawn[0][0]["group"] == "courses":
                break
        self.enter()


def _picture_of(world: str) -> str | None:
    pictures = kind_of(load(world)).pictures
    if (frames := pictures.idle_frames(Shot(None, None, "overview", SIZE))) is not None:
        return data_url(next(frames), "jpeg")
    drawn = pictures.as_grid()
    return data_url(GridPainter(drawn[0]).background, "png") if drawn else None
