"""What the picture of a latent model shows."""

import numpy as np

from fastqa.core.arrays import sums_by
from fastqa.core.latent_mdp import LatentMdp
from fastqa.core.traces import CONTINUES
from fastqa.formats.dot.picture import Graph
from fastqa.models.latent.outcomes import Outcomes

_MOST_SHOWN = 3
_LEAST_SHARE = 0.05


def graph_of(mdp: LatentMdp, outcomes: Outcomes) -> Graph:
    """A state lists what arriving there usually shows. An edge is a move, with its action."""
    n_states, n_actions = mdp.n_states, len(mdp.actions)
    moves, move = np.unique(outcomes.row * n_states + outcomes.target, return_inverse=True)
    (row, target), probability = np.divmod(moves, n_states), sums_by(move, outcomes.probability)
    is_step = row < n_states * n_actions
    source, action = np.divmod(row[is_step], n_actions)
    shows = (mdp.action < n_actions) | (mdp.type != "smm")
    arrivals = np.bincount(mdp.target, mdp.count, n_states).clip(1e-9)

    def state_text(state: int) -> list[str]:
        here = shows & (mdp.target == state)
        counts = np.bincount(mdp.observation[here], mdp.count[here], 1)
        shares = counts / max(counts.sum(), 1e-9)
        usual = [each for each in np.argsort(-shares)[:_MOST_SHOWN] if shares[each] >= _LEAST_SHARE]
        return [f"{mdp.observations[each]}: {shares[each]:.2g}" for each in usual]

    return Graph(
        state_text,
        sums_by(target[~is_step], probability[~is_step], n_states),
        np.round(np.bincount(mdp.target, mdp.count * (mdp.ending != CONTINUES), n_states) / arrivals, 3),
        source,
        target[is_step],
        probability[is_step],
        lambda edge: [] if mdp.type == "mc" else [str(mdp.actions[action[edge]])],
    )
