"""The Markov chain that a policy induces: the reachable pairs of environment state and memory code."""

from typing import NamedTuple

import numpy as np

from fastqa.core.arrays import NONE, Floats, Int32s, Int64s
from fastqa.core.errors import InputError
from fastqa.core.hashing import HashTable, empty_table, insert, look_up
from fastqa.core.kernel import lean_kernel
from fastqa.core.memory import BLANK, advance, pack
from fastqa.core.policy import ANY_ACTION, Controller, Policy, decide
from fastqa.core.pomdp import Pomdp, Tables, start_row
from fastqa.core.traces import CONTINUES, GOAL

MAX_NODES = 2**23
MAX_EDGES = 2**26
ORIGIN = 0  # the node before an episode: its edges are the ways to start

_TOO_MANY_NODES, _TOO_MANY_EDGES = -1, -2
_KEY_MASK = 2**63 - 1


class TooLargeError(InputError):
    """The chain passes a size limit."""


class Chain(NamedTuple):
    """Nodes in breadth-first order. A step that ends the episode has no edge."""

    edge_start: Int64s
    target: Int32s
    probability: Floats
    reward: Floats  # expected from the node's step
    goal: Floats  # the chance that the node's step reaches a goal
    end: Floats  # the chance that it ends the episode


def product_chain(env: Pomdp, policy: Policy) -> Chain:
    shown = env.revealed() if policy.sees_state else env
    index_of = policy.observation_indices(shown)
    nodes, edges = min(512 + 2 * env.n_states, MAX_NODES), min(2**13, MAX_EDGES)
    while True:
        starts = np.empty(nodes + 1, np.int64)
        room = Chain(starts, np.empty(edges, np.int32), np.empty(edges), *np.zeros((3, nodes)))
        states, codes = np.empty((2, nodes), np.int64)
        table, cap = empty_table(nodes), env.cap or MAX_NODES
        found = _explore(shown.tables, policy.controller, index_of, cap, table, states, codes, room)
        if found > 0:
            used = slice(starts[found])
            per_node = room.reward[:found], room.goal[:found], room.end[:found]
            return Chain(starts[: found + 1], room.target[used], room.probability[used], *per_node)
        if nodes == MAX_NODES if found == _TOO_MANY_NODES else edges == MAX_EDGES:
            raise TooLargeError(
                f"the policy is too large to evaluate exactly on {env.name}: the limits are {MAX_NODES:,} "
                f"reachable pairs of state and memory, and {MAX_EDGES:,} transitions between them"
            )
        if found == _TOO_MANY_NODES:
            nodes = min(8 * nodes, MAX_NODES)
        edges = min(16 * edges, MAX_EDGES)


@lean_kernel
def _explore(
    tables: Tables,
    controller: Controller,
    index_of: Int32s,
    cap: int,
    table: HashTable,
    states: Int64s,
    codes: Int64s,
    chain: Chain,
) -> int:
    """Fill `chain` and count its nodes, or say which room ran out. Nodes beyond the cap get no edges."""
    n_actions = tables.n_actions
    n_states = start_row(tables) // n_actions
    states[ORIGIN], codes[ORIGIN] = NONE, BLANK
    n_nodes, n_edges, node, depth, depth_end = 1, 0, 0, 0, 1
    while node < n_nodes:
        if node == depth_end:
            depth, depth_end = depth + 1, n_nodes
        chain.edge_start[node] = n_edges
        first = n_actions if node == ORIGIN else decide(controller, codes[node])
        choices = 1
        if first == ANY_ACTION:
            first, choices = 0, n_actions
        for action in range(first, first + choices):
            row = start_row(tables) if node == ORIGIN else states[node] * n_actions + action
            for outcome in range(tables.row_start[row], tables.row_start[row + 1]):
                chance = tables.probability[outcome] / choices
                chain.reward[node] += chance * tables.reward[outcome]
                if tables.ending[outcome] != CONTINUES:
                    chain.end[node] += chance
                    chain.goal[node] += chance * (tables.ending[outcome] == GOAL)
                elif depth < cap:
                    state = tables.next_state[outcome]
                    symbol = pack(controller.memory, action, index_of[tables.observation[outcome]])
                    code = advance(controller.memory, codes[node], symbol)
                    key = (code * n_states + state) & _KEY_MASK
                    target = look_up(table, key)
                    while target != NONE and (codes[target] != code or states[target] != state):
                        key = (key + 1) & _KEY_MASK  # long codes wrap round, so two pairs can share a key
                        target = look_up(table, key)
                    if target == NONE:
                        if n_nodes == len(states):
                            return _TOO_MANY_NODES
                        target, states[n_nodes], codes[n_nodes] = n_nodes, state, code
                        insert(table, key, n_nodes)
                        n_nodes += 1
                    if n_edges == len(chain.target):
                        return _TOO_MANY_EDGES
                    chain.target[n_edges], chain.probability[n_edges] = target, chance
                    n_edges += 1
        node += 1
    chain.edge_start[n_nodes] = n_edges
    return n_nodes
