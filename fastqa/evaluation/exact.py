"""Exact scores of a policy, by pushing probability mass through its product chain."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastqa.core.arrays import NONE, Floats, Int64s, sums_by
from fastqa.core.kernel import inline, kernel
from fastqa.core.policy import Policy
from fastqa.core.pomdp import Pomdp
from fastqa.evaluation.product import ORIGIN, Chain, product_chain
from fastqa.evaluation.score import Score, WorkLimit

Flags = NDArray[np.bool_]

_TOLERANCE = 1e-12  # the error of stopping early, as a share of the largest possible score
_NEGLIGIBLE = 1e-18  # a total mass that no longer counts
_FAINT = 1e-24  # a node with less is dropped: all of them, over the longest cap, hold under 1e-10
_BATCH = 30_000_000  # nodes and edges visited between looks at Ctrl-C
_PATIENCE = 300  # steps of an uncapped chain before it is solved as a linear system instead
_BLOCK_BITS = 6
_VISITS_PER_STEP = 16  # nodes and edges visited in the time of a sampled step
_VALUE, _GOAL, _LENGTH, _STEPS, _VISITS = range(5)


class _Flow(NamedTuple):
    """The mass before and after a step, and the blocks of nodes that have any: the rest are passed over."""

    mass: Floats
    moved: Floats
    holds: Flags
    receives: Flags


def exact_score(env: Pomdp, policy: Policy, work: WorkLimit) -> Score:
    """Raises TooLargeError where `work` does not suffice."""
    chain = product_chain(env, policy, work)
    can_end = np.full(len(chain.end), env.can_end and env.cap is not None)  # under a cap, a safe guess
    if env.cap is None and env.can_end:
        earlier_in = np.empty(len(chain.source), np.int64)
        _mark_can_end(chain, earlier_in, np.full((2, len(can_end)), NONE), can_end)
    value, goal, length = _totals(chain, can_end, env.discount, env.cap, work).tolist()
    if env.cap is None and not can_end.all():
        length = math.inf if env.can_end else None
    return Score(value, min(goal, 1.0) if env.has_goal else None, length)


def _totals(chain: Chain, can_end: Flags, discount: float, cap: int | None, work: WorkLimit) -> Floats:
    n_nodes, first_edges = len(can_end), slice(chain.edge_start[ORIGIN + 1])
    mass = sums_by(chain.target[first_edges], chain.probability[first_edges], n_nodes)
    holds = np.ones((n_nodes >> _BLOCK_BITS) + 1, np.bool_)
    totals, flow = np.zeros(5), _Flow(mass, np.zeros(n_nodes), holds, ~holds)
    while (step := int(totals[_STEPS])) < (cap or _PATIENCE):
        left, batch = float(cap - step) if cap else math.inf, float(min(_BATCH, work.left * _VISITS_PER_STEP))
        if _propagate(chain, can_end, discount, discount**step, left, batch, flow, totals):
            return totals[:3]
        work.go_on(totals[_VISITS] / _VISITS_PER_STEP)
    return _solve_directly(chain, can_end, discount, work)


@kernel
def _propagate(
    chain: Chain,
    can_end: Flags,
    discount: float,
    weight: float,
    left: float,
    batch: float,
    flow: _Flow,
    totals: Floats,
) -> bool:
    """Take the steps `left` until `batch` nodes and edges are visited. True once `totals` are final.

    No step changes the mass by more than the one before, so that change bounds the error of taking all
    later steps to be like this one.
    """
    mass, moved, holds, receives = flow
    totals[_VISITS] = 0.0
    while totals[_VISITS] < batch:
        totals[_VISITS] += len(holds)
        totals[_STEPS] += 1
        reward = goal = alive = undecided = change = 0.0
        for block in range(len(holds)):
            if holds[block]:  # one loop over all its edges, which has no branch to mispredict
                first, end = _nodes(block, len(mass))
                totals[_VISITS] += chain.edge_start[end] - chain.edge_start[first] + 2 * (end - first)
                for edge in range(np.uint64(chain.edge_start[first]), np.uint64(chain.edge_start[end])):
                    target = np.uint32(chain.target[edge])
                    moved[target] += mass[np.uint32(chain.source[edge])] * chain.probability[edge]
                    receives[target >> np.uint32(_BLOCK_BITS)] = True
        for block in range(len(holds)):
            if holds[block] or receives[block]:
                (first, end), kept = _nodes(block, len(mass)), 0.0
                for node in range(first, end):
                    here, arrived = mass[node], moved[node] if moved[node] > _FAINT else 0.0
                    reward += here * chain.reward[node]
                    goal += here * chain.goal[node]
                    alive += here
                    undecided += here * can_end[node]
                    change += abs(arrived - here)
                    kept += arrived
                    mass[node], moved[node] = arrived, 0.0
                holds[block], receives[block] = kept > 0, False
        drift = change * (left if left * (1 - discount) < 1 else 1 / (1 - discount))
        value_settled = weight * (drift if drift < 2 else 2.0) <= _TOLERANCE
        ends_settled = undecided <= _NEGLIGIBLE or change * left <= _TOLERANCE
        settled = left == 1 or (value_settled and ends_settled)
        repeats = left if settled and left < math.inf else 1.0
        totals[_GOAL] += goal * repeats
        totals[_LENGTH] += alive * repeats
        if settled and left > 1 and discount < 1:
            repeats = -math.expm1(left * math.log(discount)) / (1 - discount)
        totals[_VALUE] += weight * reward * repeats
        if settled:
            return True
        weight *= discount
        left -= 1
    return False


@inline
def _nodes(block: int, limit: int) -> tuple[np.uint64, np.uint64]:
    end = (block + 1) << _BLOCK_BITS
    return np.uint64(block << _BLOCK_BITS), np.uint64(end if end < limit else limit)


@kernel
def _mark_can_end(chain: Chain, earlier_in: Int64s, work: Int64s, can_end: Flags) -> None:
    """Search backwards from the nodes that may end the episode, over linked lists of incoming edges."""
    sources, last_in, queue = chain.source, work[0], work[1]
    for edge in range(len(sources)):
        earlier_in[edge], last_in[chain.target[edge]] = last_in[chain.target[edge]], edge
    waiting = 0
    for node in range(len(can_end)):
        if chain.end[node] > 0:
            can_end[node], queue[waiting] = True, node
            waiting += 1
    while waiting:
        waiting -= 1
        edge = last_in[queue[waiting]]
        while edge != NONE:
            if not can_end[sources[edge]]:
                can_end[sources[edge]], queue[waiting] = True, sources[edge]
                waiting += 1
            edge = earlier_in[edge]


def _solve_directly(chain: Chain, can_end: Flags, discount: float, work: WorkLimit) -> Floats:
    """The totals of an uncapped chain that mixes too slowly to iterate."""
    from scipy.sparse import csr_array, diags_array

    from fastqa.evaluation.linear_systems import expected_totals

    n_nodes = len(can_end)
    moves = csr_array((chain.probability, chain.target, chain.edge_start), (n_nodes, n_nodes))
    totals, ends = expected_totals(discount * moves, [chain.reward], work), [chain.goal, np.ones(n_nodes)]
    if can_end.any():
        ends = expected_totals(diags_array(can_end.astype(float)) @ moves, ends, work)
    return np.array([(moves @ total)[ORIGIN] for total in totals + ends])
