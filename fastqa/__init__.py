"""Reinforcement learning under partial observability with learned automata."""

from importlib import import_module
from typing import Any

from fastqa.version import __version__ as __version__

# Names load on first use, so that a program imports and compiles only what it calls.
_HOMES = {
    "InputError": "core.errors",
    "Policy": "core.policy",
    "Pomdp": "core.pomdp",
    "Traces": "core.traces",
    "read_traces": "formats.trace_files",
    "write_traces": "formats.trace_files",
    "write_pomdp": "formats.cassandra_writer",
    "Model": "models.model",
    "load_model": "models.model",
    "sample": "models.sampling",
    "load_env": "catalogue.loading",
    "evaluate": "analysis.evaluation",
    "belief_mdp": "analysis.beliefs",
    "minimise": "analysis.equivalence",
    "isomorphic": "analysis.equivalence",
    "solve": "analysis.solving",
    "learn": "automata.learning",
    "Run": "experiments.run",
    "load_run": "experiments.run",
    "train": "experiments.training",
    "sweep": "experiments.sweeping",
    "load_results": "experiments.reports.results",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastqa' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"fastqa.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
