"""One network for several courses: trained on them together, or carried from one to the next."""

import numpy as np

from parqour._util.arrays import Weights
from parqour.agents.dqn.settings import DqnSettings
from parqour.envs.base import Slots
from parqour.worlds.course.env import CourseSlots
from parqour.worlds.course.schema import Course, as_course
from parqour.worlds.course.several import JoinedSlots, with_actions_of
from parqour.worlds.kind import WorldKind
from parqour.worlds.registry import build_world, kind_of

TOGETHER = "train on several at once"


def other_courses(kind: WorldKind, settings: DqnSettings) -> list[Course]:
    """Return them as they are seen with the view of `kind`."""
    others = (kind_of(as_course(build_world(keys), TOGETHER)) for keys in settings.other_courses)
    return [as_course(one.transfer.hosting(kind.world)[0], TOGETHER) for one in others]


def with_all_actions(kind: WorldKind, settings: DqnSettings) -> WorldKind:
    """Return the world whose actions are the network's outputs. Its own come first."""
    if not settings.other_courses:
        return kind
    return kind_of(with_actions_of(as_course(kind.world, TOGETHER), other_courses(kind, settings)))


def training_slots(kind: WorldKind, settings: DqnSettings) -> Slots:
    kinds = [kind, *map(kind_of, other_courses(kind, settings))]
    shares = np.array_split(range(settings.envs), len(kinds))
    parts = [
        one.play.training_slots(len(share), settings.episode_options)
        for one, share in zip(kinds, shares, strict=True)
    ]
    if len(parts) == 1:
        return parts[0]
    whole = as_course(with_all_actions(kind, settings).world, TOGETHER)
    return JoinedSlots([part for part in parts if isinstance(part, CourseSlots)], whole)


def carried_over(old: Weights, new: Weights, inputs: list[int], actions: list[int]) -> Weights:
    """Return the weights of one course's network, as another course's takes them.

    `inputs` and `actions` give the old place of each new one, or -1. An input that is new starts
    with no effect, and an action that is new keeps its `new` weights.
    """
    first, last = "0.close.0.weight", "1.layers.5"
    carried = old | {first: old[first][:, inputs] * (np.array(inputs) >= 0)[:, None, None]}
    for name in (f"{last}.weight", f"{last}.bias"):
        value = len(new[name]) - len(actions)  # A duelling head has the state's value first.
        rows = np.array([*range(value), *(place + value * (place >= 0) for place in actions)])
        if old[name].shape[1:] == new[name].shape[1:] and rows.max() < len(old[name]):
            carried[name] = np.where(rows >= 0, old[name][rows].T, new[name].T).T
    return carried
