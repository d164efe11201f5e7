"""The settings of the tabular learners."""

from typing import Annotated, Literal

from pydantic import PlainValidator

from parqour.agents.settings import Fraction, Settings, about, per_world
from parqour.agents.tabular.own_rule import FORM, Rule
from parqour.worlds.schema import ANY_CASE, Share

TabularAgent = Literal["q", "sarsa", "expected-sarsa", "double-q", "q-lambda", "dyna-q"]


def _keeping_rule(name: object) -> str:
    """A stored name stays a name, and never leads to code."""
    return name if isinstance(name, Rule) else str(name)


class TabularSettings(Settings):
    agent: TabularAgent = about("q", "The learner.")
    update: Annotated[str, PlainValidator(_keeping_rule)] | None = about(
        None, f"Your own update rule, FILE.py:NAME, in place of q's: {FORM}."
    )
    alpha: Fraction = about(1.0, "Learning rate. Constant if it is given alone.")
    alpha_end: Share = about(0.0, "Where alpha stops falling.")
    alpha_decay: Fraction = about(1.0, "Alpha's factor for each episode.")
    alpha_halving: float = per_world(
        "0 if alpha is given, and for q and dyna-q with no chance; else 10 to 1,000",
        "Visits to a pair that halve its alpha; 0 is never.",
        ge=0,
    )
    gamma_end: Share = about(1.0, "Where gamma stops rising.")
    gamma_decay: Fraction = about(1.0, "Factor on 1 - gamma for each episode.")
    initial_q: float = per_world(
        "above any return; 0 for q-lambda; with no MDP, the largest reward met",
        "The value that fills the table at first.",
        ge=-1e300,
        le=1e300,
    )
    goal_bonus: float = per_world(
        "0, unless a loop can tie",
        "Added at a goal, inside the learner, to break ties with loops.",
        ge=0,
    )
    trace_decay: Share = about(0.9, "q-lambda's lambda: how far back a TD error reaches.")
    planning: int = about(10, "dyna-q's remembered steps for each real one.", ge=0, le=10_000)
    ties: Annotated[Literal["first", "random"], ANY_CASE] = per_world(
        "first for q and dyna-q with no chance, else random",
        "Which of equal actions to take while training.",
    )
    until_settled: bool = per_world(
        "on for q and dyna-q with no chance and no budget",
        "Stop once an episode from every start changes nothing.",
    )

    @property
    def own_code(self) -> str | None:
        return self.update


CLASSIC = {
    "alpha": 0.4,
    "gamma": 0.98,
    "epsilon": 0.01,
    "episodes": 500,
    "initial_q": 0.0,
    "ties": "first",
}
