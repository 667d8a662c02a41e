"""A deterministic labelled MDP as CSR arrays: what the learners and the belief construction produce."""

from dataclasses import dataclass

from fastqa.core.arrays import Floats, Int32s, Int64s, row_of_entries
from fastqa.core.labels import Labels


@dataclass(frozen=True, eq=False, repr=False)
class LabelledMdp:
    """State `s` has the edges `edge_start[s]:edge_start[s + 1]`, sorted by action, then observation.

    A state, an action and an observation name at most one edge. A state may lack some actions, or all.
    A Markov chain (`mc`) has the single action None. The states of a stochastic Mealy machine (`smm`)
    have the label NONE; elsewhere an edge's observation is its target's label.
    """

    type: str
    actions: Labels
    observations: Labels
    state_label: Int32s
    initial_states: Int32s  # one for each first observation, in their order
    initial_probability: Floats
    edge_start: Int64s
    edge_action: Int32s
    edge_observation: Int32s
    edge_target: Int32s
    edge_probability: Floats  # given the state and the action
    edge_count: Int64s | None = None  # the steps of the data behind its probability, in a learned model

    @property
    def n_states(self) -> int:
        return len(self.state_label)

    @property
    def n_edges(self) -> int:
        return len(self.edge_target)

    @property
    def edge_source(self) -> Int64s:
        return row_of_entries(self.edge_start)
