"""The labelled MDP as users hold it."""

from fastqa.core.labelled_mdp import LabelledMdp


class Model(LabelledMdp):
    """An MDP, Markov chain or stochastic Mealy machine in which a trace leads to one state."""
