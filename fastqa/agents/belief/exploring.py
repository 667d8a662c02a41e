"""The manners in which the `belief` agent explores on one model."""

import numpy as np

from fastqa.agents.belief import tuning
from fastqa.agents.belief.explorer import LOOPS, N_COUNTERS, Explorer, Manner
from fastqa.agents.belief.guidance import make_guide
from fastqa.agents.episodes import Actor
from fastqa.agents.interaction import Interaction
from fastqa.core.arrays import Floats, Int32s, sums_by
from fastqa.core.belief_policy import BeliefPolicy
from fastqa.models.latent.counts import Alphabet, Counts

_UNVISITED = 0.1  # added to each count of visits, so that the bonus stays finite
_PEAK = 0.01  # a reward counts as the highest within this share of the rewards' range


def make_explorer(policy: BeliefPolicy, alphabet: Alphabet, counts: Counts) -> Explorer:
    """One that follows the plan. `counts` are those of the policy's model."""
    n_rows, steps = counts.n_states * alphabet.n_actions, counts.where(alphabet.is_step[counts.symbol])
    events, event = np.unique(steps.source * len(alphabet.action) + steps.symbol, return_inverse=True)
    source, symbol = np.divmod(events, len(alphabet.action))
    row, times = source * alphabet.n_actions + alphabet.action[symbol], np.bincount(event, steps.times)
    visits = sums_by(row, times, n_rows)
    entropy = np.bincount(row, times * np.log(visits[row] / times), n_rows) / visits.clip(1e-9)
    appeal = np.cumsum(
        _once_a_state(entropy.reshape(counts.n_states, -1)).ravel()
        + tuning.PATROL_BASE
        + tuning.PATROL_NOVELTY / np.sqrt(visits + _UNVISITED)
    )
    guide, counters = make_guide(policy.model), np.zeros(N_COUNTERS, np.int64)
    return Explorer(
        policy.fresh_controller(),
        guide,
        appeal / appeal[-1],
        Manner(),
        np.zeros(0, np.int32),
        counters,
    )


def _once_a_state(entropy: Floats) -> Floats:
    """A state's actions share twice its largest entropy, since they often reveal the same thing."""
    return 2 * entropy * (entropy.max(1) / entropy.sum(1).clip(1e-9))[:, None]


class Exploration:
    """Draws a manner for each batch of episodes. Without `patrols`, random actions take their place."""

    def __init__(
        self,
        env: Interaction,
        rng: np.random.Generator,
        epsilon: float,
        *,
        patrols: bool,
        wander: bool,
        replay: bool,
    ) -> None:
        self.env, self.rng, self.epsilon = env, rng, epsilon
        self.patrols, self.wander, self.replay = patrols, wander * tuning.WANDER, replay
        self.rewards_differ = False
        self.scripts: list[Int32s] = []
        self._peak, self._replay_factor = np.inf, 1.0

    @property
    def is_searching(self) -> bool:
        """Whether there is no reward to plan for yet, or the plan misses a rare one."""
        return bool(self.scripts) or not self.rewards_differ

    def review(self, checked_from: int) -> None:
        """Look at the rewards so far. The steps from `checked_from` on were those of the plan."""
        traces = self.env.traces()
        assert traces.rewards is not None
        spread = np.ptp(traces.rewards)
        self.rewards_differ, self._peak = bool(spread), traces.rewards.max() - _PEAK * spread
        peaks, self.scripts = np.flatnonzero(traces.rewards >= self._peak), []
        if len(peaks) <= tuning.RARE_PEAKS * traces.n_steps and peaks[-1] < checked_from:
            begins = traces.offsets[traces.offsets.searchsorted(peaks, "right") - 1]
            shortest, actions = np.argsort(peaks - begins)[: tuning.SCRIPTS], traces.step_actions
            self.scripts = [actions[begins[each] : peaks[each] + 1] for each in shortest]

    def play(self, explorer: Explorer, steps: int) -> None:
        manner, log, first = self._draw_manner(), self.env.log, self.env.log.n_steps
        play(self.env, self._in_manner(explorer, manner), steps)
        if manner == "replay":
            missed = log.arrays.rewards[first : log.n_steps].max() < self._peak
            self._replay_factor = (
                max(self._replay_factor * tuning.REPLAY_DECAY, tuning.LEAST_REPLAY) if missed else 1.0
            )

    def _draw_manner(self) -> str:
        if not self.rewards_differ:
            return "patrol"
        manners = dict(tuning.MANNERS_REPLAYING if self.scripts and self.replay else tuning.MANNERS)
        manners["replay"] *= self._replay_factor
        weights = np.array(list(manners.values()))
        return list(manners)[self.rng.choice(len(weights), p=weights / weights.sum())]

    def _in_manner(self, explorer: Explorer, manner: str) -> Explorer:
        if manner == "patrol":
            wander = self.wander * int(self.rng.integers(2))
            patrol = Manner(True, tuning.PATROL_EPSILON, wander)
            return explorer._replace(manner=patrol if self.patrols else Manner(epsilon=1.0))
        if manner == "replay":  # after its script, a replay follows the plan too
            explorer = explorer._replace(script=self.scripts[self.rng.integers(len(self.scripts))])
        return explorer._replace(manner=Manner(epsilon=self.epsilon))


def play(env: Interaction, explorer: Explorer, steps: int) -> None:
    """At least one episode. None is so long that a stage could not end in time."""
    longest = max(env.steps // 4, tuning.SHORTEST_CUT)
    env.play(Actor(LOOPS, explorer), steps=max(steps, 1), lengths=(longest, longest))
