"""Characters of a drawn map that stand for a random choice of columns."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from parqour._util.arrays import Bools, Ints
from parqour._util.rng import Rng
from parqour.errors import InputError
from parqour.worlds.schema import ANY_CASE, Character, Model

Weight = Annotated[float, Field(ge=0, le=1e6)]


class RandomColumn(Model):
    """The columns that a character can turn into, each with its weight."""

    columns: Annotated[dict[Character, Weight], Field(min_length=1)]
    # What shares one draw. A group is cells of this character that touch.
    per: Annotated[Literal["cell", "group", "section"], ANY_CASE] = "cell"
    deal: bool = False  # The weights are then counts, and every hand of so many has them exactly.
    hidden: bool = (
        False  # Whether it is drawn in each episode, as a runner first tries to enter it.
    )

    @model_validator(mode="before")
    @classmethod
    def _weights_alone(cls, keys: Any) -> Any:
        bare = isinstance(keys, dict) and all(len(str(key)) == 1 for key in keys)
        return {"columns": keys} if bare else keys

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if not any(self.columns.values()):
            raise InputError("every weight is 0. Raise one.")
        if self.deal and any(weight % 1 for weight in self.columns.values()):
            raise InputError("with deal, each weight is a count. Make them whole numbers.")
        return self

    def draw(self, rng: Rng, where: Bools) -> Ints:
        """Return [layouts, cells]: for each cell of `where`, a place in `sorted(columns)`."""
        weights = [self.columns[mark] for mark in sorted(self.columns)]
        draw_of = self._draws_of(where)
        draws, hand = int(draw_of.max()) + 1, int(sum(weights))
        if not self.deal:
            return rng.weighted(weights, draws)[:, draw_of]
        cards = np.repeat(np.arange(len(weights)), np.array(weights, int))
        return cards[rng.shuffled(draws // hand, hand)].reshape(-1, draws)[:, draw_of]

    def hands_of(self, where: Bools) -> Ints:
        """Return [cells]: the hand that each cell of `where` is drawn from."""
        draw_of = self._draws_of(where)
        return draw_of // int(sum(self.columns.values())) if self.deal else 0 * draw_of

    def _draws_of(self, where: Bools) -> Ints:
        """Return each cell's draw, numbered in reading order."""
        cells = np.arange(np.count_nonzero(where))
        draw_of = groups_of(where) if self.per == "group" else cells * (self.per == "cell")
        draws, hand = int(draw_of.max()) + 1, int(sum(self.columns.values()))
        if self.deal and draws % hand:
            raise InputError(
                f"the counts add up to {hand}, but the map has {draws} of this {self.per}. "
                f"Draw {hand} or a multiple of it, or change the counts."
            )
        return draw_of


def groups_of(where: Bools) -> Ints:
    """Return [cells]: a number, in reading order, for each group of cells that touch."""
    from scipy.ndimage import label

    return label(where)[0][where] - 1
