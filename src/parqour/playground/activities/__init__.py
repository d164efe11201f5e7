"""What the stage does for each of the page's views."""

from importlib import import_module

from parqour.playground.activities.activity import Activity

_CLASSES = {
    "home": "gallery.Gallery",
    "build": "building.Building",
    "sweep": "sweeping.Sweeping",
    "drive": "learning.Driving",
    "learn": "learning.Learning",
    "train": "crowd.Crowd",
    "play": "playing.Playing",
    "review": "reviewing.Reviewing",
}


def activity_named(view: str) -> type[Activity]:
    """Each is imported when it is first wanted, so that the first picture comes sooner."""
    module, name = _CLASSES[view].split(".")
    return getattr(import_module(f"{__name__}.{module}"), name)
