"""A world that lists its states and actions by name."""

from functools import cached_property

from parqour.mdp.mdp import Mdp
from parqour.worlds.encoding import Encoding, QAxes
from parqour.worlds.kind import ENDS, Listing, StateLabels, WorldKind
from parqour.worlds.listed.mdp import listed_mdp
from parqour.worlds.listed.schema import Listed, Way


class ListedEncoding(Encoding):
    kind: "ListedKind"
    world: Listed

    def q_axes(self, layout: int | None = None) -> QAxes:
        return super().q_axes(layout)._replace(state_names=tuple(self.world.states))


class ListedKind(WorldKind):
    world: Listed
    model = Listed
    encoding = cached_property(ListedEncoding)

    def _build_mdp(self, layout: int) -> Mdp:
        return listed_mdp(self.world)

    def labels(self, layout: int | None = None) -> StateLabels:
        return StateLabels(self.mdp(layout), list(self.world.states).__getitem__)

    def action_names(self, state: int | None = None) -> list[str]:
        if state is None:
            return list(map(str, range(self.mdp().actions)))
        return [name for name, _ in self.world.choices(list(self.world.states)[state])]

    def notes(self) -> list[str]:
        """`P` does not say where episodes start."""
        if self.world.start is None and next(iter(self.world.states)) == "0":
            return ["Episodes start in state 0. The key `start` names another, or gives chances."]
        return []

    def listing(self, layout: int | None = None) -> Listing:
        key = [
            (
                f"{state}: {name}",
                " or ".join(dict.fromkeys(f"{way.reward:+g}" for way in choice.ways)),
                ", or ".join(map(_in_words, choice.ways))
                + (f", noise {choice.noise:g}" if choice.noise else "")
                + (f", {choice.copies} copies" if choice.copies > 1 else ""),
            )
            for state, choices in self.world.states.items()
            for name, choice in choices.items()
        ]
        return Listing(f"{len(self.world.states)} states; {self._objective()}", key)


def _in_words(way: Way) -> str:
    chance = f" with chance {way.chance:g}" if way.chance < 1 else ""
    return (ENDS[way.ends] or f"leads to {way.to}") + chance
