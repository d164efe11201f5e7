import json

from parqour.cli.options import Json
from parqour.cli.printing import emit, say, table


def command(as_json: Json = False) -> None:
    """List the built-in worlds and the section types."""
    from parqour.worlds.builtin import BUILTINS
    from parqour.worlds.course.layouts.registry import SECTION_TYPES
    from parqour.worlds.reading import read_keys
    from parqour.worlds.registry import build_world

    worlds = [build_world(read_keys(path)) for path in BUILTINS.values()]
    worlds.sort(key=lambda world: world.kind != "grid")
    defaults = {
        name: {
            key: field.default
            for key, field in kind.keys.model_fields.items()
            if not field.is_required() and key != "checkpoint"
        }
        for name, kind in sorted(SECTION_TYPES.items())
    }
    if as_json:
        listed = [
            {"name": world.name, "kind": world.kind, "title": world.heading} for world in worlds
        ]
        emit({"worlds": listed, "sections": defaults})
        return
    table([(world.name, world.kind, world.heading) for world in worlds], ("World", "Kind", "Title"))
    say()
    keys = {
        name: ", ".join(f"{k}={json.dumps(v)}" for k, v in values.items())
        for name, values in defaults.items()
    }
    rows = [(name, f"{SECTION_TYPES[name].summary}\n  {keys[name]}") for name in defaults]
    table(rows, ("Section type", "What it is, and its defaults"))
