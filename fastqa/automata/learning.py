"""One call from traces to a model."""

from typing import Any

from fastqa.automata.evidence import learn_evidence
from fastqa.automata.ioalergia import ioalergia
from fastqa.core.errors import InputError, check_choice, check_number
from fastqa.core.traces import Traces
from fastqa.formats.trace_lists import as_traces
from fastqa.models.model import Model

METHODS = ("evidence", "ioalergia")
DEFAULT_EPS = 0.05
LARGEST_EPS = 2.0


def learn(
    data: Any, method: str | None = None, eps: float | str | None = None, type: str | None = None
) -> Model:
    """Learn an MDP, a Markov chain or a stochastic Mealy machine, whichever the traces are of."""
    if method is None:
        method = "evidence" if eps is None else "ioalergia"
    if check_choice("method", method, METHODS) == "evidence" and eps is not None:
        raise InputError("eps belongs to the method 'ioalergia'; the evidence learner has none")
    traces = as_traces(data, type).with_sorted_labels()
    if not len(traces):
        raise InputError("there are no traces to learn from")
    return learn_evidence(traces) if method == "evidence" else ioalergia(traces, _epsilon(eps, traces))


def _epsilon(eps: float | str | None, traces: Traces) -> float:
    if eps == "auto":
        return min(10 / max(traces.n_steps, 1), LARGEST_EPS)
    return DEFAULT_EPS if eps is None else check_number("eps", eps, 0, LARGEST_EPS, above=True)
