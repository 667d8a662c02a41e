"""Writes models in the PRISM language, for PRISM and Storm."""

import re
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from fastqa.core.files import FilePath, write_text
from fastqa.core.labelled_mdp import LabelledMdp
from fastqa.core.labels import Labels
from fastqa.formats.label_text import distinct_texts
from fastqa.formats.model_shapes import choices, with_one_start, with_state_labels

# The keywords of either tool, the labels that they define, and our own module and variable.
_RESERVED = re.compile(
    r"[ACEFGIPRSUWX]|[PR](min|max)|bool|ceil|clock|const|ctmc|ctmdp|deadlock|double|dtmc|false|filter|floor"
    r"|formula|func|global|int|label|loc|log|ma|max|mdp|min|mod|model|nondeterministic|observable|of|pomdp"
    r"|popta|pow|prob|probabilistic|pta|rate|round|smg|stochastic|true"
    r"|(end)?(init|invariant|module|observables|player|rewards|system)"
)
_TERMS_A_GROUP = 32  # parsers recurse on long flat expressions


def write_prism(mdp: LabelledMdp, path: FilePath) -> None:
    write_text(path, "\n".join(_lines(with_state_labels(with_one_start(mdp)))) + "\n")


def prism_names(labels: Labels) -> dict[Hashable, str]:
    """The identifier that stands for each of a model's actions, or each of its observations."""
    return dict(zip(labels, distinct_texts(labels, _identifier), strict=True))


def _identifier(text: str) -> str:
    word = re.sub(r"\W+", "_", text, flags=re.ASCII)
    return f"_{word}" if not word or word[0].isdigit() or _RESERVED.fullmatch(word) else word


def _lines(mdp: LabelledMdp) -> Iterator[str]:
    actions: dict[Any, str] = {None: ""} if mdp.type == "mc" else prism_names(mdp.actions)
    observations = prism_names(mdp.observations)
    for kind, names in [("action", actions), ("label", observations)]:
        for label, name in names.items():
            if name and name != label:
                yield f"// The {kind} {name} stands for {label!a}"
    yield "dtmc" if mdp.type == "mc" else "mdp"
    yield "\nmodule model"
    yield f"  loc : [0..{max(mdp.n_states - 1, 1)}] init {mdp.initial_states[0]};"
    updates = [
        f"{probability!r} : (loc'={target})"
        for probability, target in zip(mdp.edge_probability.tolist(), mdp.edge_target.tolist(), strict=True)
    ]
    rows = choices(mdp)
    for row, (state, action) in enumerate(zip(rows.state, rows.action, strict=True)):
        outcomes = " + ".join(updates[rows.edge_start[row] : rows.edge_start[row + 1]])
        yield f"  [{actions[mdp.actions[action]]}] loc={state} -> {outcomes};"
    for state in np.flatnonzero(np.diff(mdp.edge_start) == 0):
        yield f"  [] loc={state} -> 1.0 : (loc'={state});"
    yield "endmodule\n"
    showing: list[list[str]] = [[] for _ in observations]
    for state, label in enumerate(mdp.state_label.tolist()):
        showing[label].append(f"loc={state}")
    for name, terms in zip(observations.values(), showing, strict=True):
        yield f'label "{name}" = {_any_of(terms)};'


def _any_of(terms: list[str]) -> str:
    while len(terms) > _TERMS_A_GROUP:
        groups = (terms[first : first + _TERMS_A_GROUP] for first in range(0, len(terms), _TERMS_A_GROUP))
        terms = [f"({' | '.join(group)})" for group in groups]
    return " | ".join(terms) or "false"
