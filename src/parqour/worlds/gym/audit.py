"""Playing an env beside the MDP that it publishes, to see whether the two agree."""

import math

import numpy as np
from gymnasium import Env

from parqour._util.arrays import Bools, Floats, Ints
from parqour.envs.spaces import mask_in
from parqour.mdp.mdp import Mdp
from parqour.mdp.reachability import NEVER, paths_to
from parqour.worlds.gym.schema import GymWorld

# Episodes of each kind get this many steps. Where there is chance they get several times as many.
STEPS, WITH_CHANCE = 2_000, 3
LOOK_AHEAD = 100  # Steps from which an episode can find its way to a goal.
FALSE_ALARM = 1e-6  # At most this is the chance that a true MDP is refused.


class MismatchError(Exception):
    """The env does what its MDP does not say."""


class Audit:
    """Long episodes show rules that depend on time, and guided ones try every action."""

    def __init__(self, world: GymWorld, env: Env, mdp: Mdp, obey_mask: bool = True) -> None:
        self.env, self.mdp, self.obey_mask = env, mdp, obey_mask
        self.first_action = world.interface.first_action
        self.first_state = int(env.observation_space.start)  # type: ignore[attr-defined]
        self.random = np.random.default_rng(0)
        self.counts = np.zeros(len(mdp.outcomes.reward), np.int64)
        self.start_counts = dict.fromkeys(mdp.starts.tolist(), 0)
        self.permitted, self.masked = mdp.available.copy(), False
        self.state: int | None = None
        self.length = 0

    def run(self) -> Bools | None:
        """Raise MismatchError, or return the env's action mask, bool [states, actions], if any."""
        steps = STEPS * (1 if self.mdp.deterministic else WITH_CHANCE)
        self.env.reset(seed=0)
        risk = self.mdp.expect(~self.mdp.goes_on)
        self._wander(steps // 2, risk)
        self._wander(steps // 2, 0 * risk)
        self._finish_at_any_time(steps, risk)
        self._seek_the_unseen(STEPS * (6 if self.mdp.deterministic else 2))
        self._visit_the_rest()
        self._check_chances()
        return self.permitted if self.masked else None

    def _wander(self, steps: int, risk: Floats) -> None:
        for _ in range(steps):
            self._take_least(risk)

    def _take_least(self, cost: Floats) -> None:
        """Take any permitted action whose `cost`, [states, actions], is about the least."""
        state, noise = self._present(), self.random.random(self.mdp.actions) / 1e3
        self._step(int(np.where(self.permitted[state], cost[state] + noise, np.inf).argmin()))

    def _finish_at_any_time(self, steps: int, risk: Floats) -> None:
        """Wait for a random time and then head for a goal, whose reward may depend on when."""
        mdp, chance = self.mdp, np.zeros(self.mdp.states)
        targets = mdp.reaches_goal if mdp.reaches_goal.any() else ~mdp.goes_on
        for _ in range(LOOK_AHEAD):
            q = mdp.expect(targets + 0.99 * mdp.goes_on * chance[mdp.outcomes.next_state])
            chance = q.max(axis=1)
        detour, wait = (q < chance[:, None]).astype(float), 0
        for _ in range(steps):
            if self.state is None:
                self._present()
                wait = int(self.random.integers(min(mdp.max_steps, steps // 10)))
            self._take_least(risk if self.length < wait else detour)

    def _seek_the_unseen(self, steps: int) -> None:
        mdp, paths = self.mdp, None
        for _ in range(steps):
            state = self._present()
            first = mdp.outcomes.first[state * mdp.actions :][: mdp.actions + 1]
            fewest = np.minimum.reduceat(self.counts[first[0] : first[-1]], first[:-1] - first[0])
            if (wanted := (fewest == 0) & self.permitted[state]).any():
                self._step(int(wanted.argmax()))
                continue
            if paths is None or paths.steps[state] <= 1:
                paths = paths_to(mdp, self.counts == 0, self.permitted)
                if not len(paths.order):
                    return
            if paths.steps[state] == NEVER:
                self.state = None
            else:
                action = paths.action[state]
                self._step(
                    int(action if self.permitted[state, action] else self.permitted[state].argmax())
                )

    def _visit_the_rest(self) -> None:
        """Toy-text envs keep their state in `s`, so what no walk reached can be tried directly."""
        mdp, core = self.mdp, self.env.unwrapped
        tried = mdp.expect(self.counts) > 0
        # A state that was never reached has an unknown mask.
        allowed = self.permitted & (tried.any(axis=1, keepdims=True) | (not self.masked))
        tries = allowed * np.where(mdp.expect(~mdp.goes_on & (self.counts == 0)) > 0, 10, ~tried)
        for pair in np.repeat(np.arange(tries.size), tries.ravel()).tolist():
            if not np.array_equal(self._present() + self.first_state, getattr(core, "s", None)):  # type: ignore[arg-type]
                break
            self.state, action = divmod(pair, mdp.actions)
            core.s = self.state + self.first_state  # type: ignore[attr-defined]
            self._step(action)
        untried = (self.permitted & (mdp.expect(self.counts) == 0)).flat[mdp.pair_of]
        if self.masked:  # Where the mask is unknown, it probably forbids a step that goes nowhere.
            untried &= mdp.outcomes.next_state != mdp.pair_of // mdp.actions
        kinds = np.where(mdp.goes_on, 0, 1j) + mdp.outcomes.reward
        if len(np.setdiff1d(kinds[untried], kinds[self.counts > 0])):
            raise MismatchError("real episodes never met some of the rewards that P lists")

    def _present(self) -> int:
        if self.state is None:
            observation, info = self.env.reset()
            self.state, self.length = int(observation) - self.first_state, 0
            if self.state not in self.start_counts:
                raise MismatchError(f"it started in state {observation}, which its MDP rules out")
            self.start_counts[self.state] += 1
            self._note_mask(info)
        return self.state

    def _step(self, action: int) -> None:
        assert self.state is not None
        outcomes, pair = self.mdp.outcomes, self.state * self.mdp.actions + action
        observation, reward, terminated, truncated, info = self.env.step(self.first_action + action)
        after, self.length = int(observation) - self.first_state, self.length + 1
        for outcome in range(outcomes.first[pair], outcomes.first[pair + 1]):
            if (
                outcomes.next_state[outcome] == after
                and self.mdp.goes_on[outcome] != terminated
                and math.isclose(outcomes.reward[outcome], reward, rel_tol=1e-6)
            ):
                self.counts[outcome] += 1
                break
        else:
            raise MismatchError(
                f"action {self.first_action + action} in state {self.first_state + self.state} "
                f"led to state {observation} with reward {float(reward):g}, which P does not list"
            )
        out_of_time = self.length >= self.mdp.max_steps
        if truncated and not (terminated or out_of_time):
            raise MismatchError(
                f"it cut an episode off after {self.length} steps, before max_steps"
            )
        self.state = None if terminated or out_of_time else after
        self._note_mask(info)

    def _note_mask(self, info: dict[str, object]) -> None:
        if self.obey_mask and self.state is not None and (mask := mask_in(info)) is not None:
            if (mask > self.permitted[self.state]).any():
                raise MismatchError("its action_mask depends on more than the state")
            self.permitted[self.state], self.masked = mask, True

    def _check_chances(self) -> None:
        mdp, starts = self.mdp, np.array(list(self.start_counts.values()))
        evidence = max(
            log_evidence(counts, chances, groups, strength)
            for counts, chances, groups in (
                (self.counts, mdp.outcomes.probability, mdp.pair_of),
                (starts, mdp.start_chances, np.zeros(len(starts), int)),
            )
            for strength in (1, 10, 100, 1000)
        )
        if evidence > math.log(8 / FALSE_ALARM):
            raise MismatchError("its real steps do not follow the chances that it publishes")


def log_evidence(counts: Ints, chances: Floats, groups: Ints, strength: float) -> float:
    """Return log [Pr(counts | p ~ Dirichlet(strength * chances)) / Pr(counts | chances)].

    All three arrays are [outcomes], and the chances of each group sum to 1. If they are the true
    ones, the ratio passes x with probability 1 / x at most (Ville's inequality).
    """
    from scipy.special import gammaln

    totals, prior = np.bincount(groups, counts), strength * chances
    free = gammaln(prior + counts) - gammaln(prior) - counts * np.log(chances)
    return float(free.sum() - (gammaln(strength + totals) - gammaln(strength)).sum())
