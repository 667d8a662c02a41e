"""Draws a model as SVG or PNG, with Graphviz."""

import shutil
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastqa.core.arrays import Floats, Int64s, sums_by
from fastqa.core.errors import check_number, file_error
from fastqa.core.files import FilePath, atomic_path
from fastqa.core.labelled_mdp import LabelledMdp

PICTURE_SUFFIXES = (".svg", ".png")
MAX_EDGES = 20_000
_MAX_LAYERED_ARROWS = 200  # layers read best, but take minutes to lay out beyond this
_MAX_CHARACTERS = 200
_PNG_SIZE = ("-Gdpi=120", "-Gsize=50,50")  # at most 6,000 pixels a side


class Graph(NamedTuple):
    """What a picture shows. Its texts are plain: they are escaped when they are drawn."""

    state_text: Callable[[int], Sequence[str]]  # the lines under a state's name
    start_probability: Floats  # per state
    end_probability: Floats  # per state
    source: Any  # per edge, as are the rest
    target: Any
    probability: Floats
    edge_text: Callable[[int], Sequence[str]]  # its action, its observation, both or neither


def is_picture(path: FilePath) -> bool:
    return Path(path).suffix.lower() in PICTURE_SUFFIXES


def check_can_draw(path: FilePath) -> None:
    if is_picture(path) and not shutil.which("dot"):
        raise file_error(path, "drawing needs Graphviz's `dot` on the PATH; .dot files do not")


def write_picture(mdp: LabelledMdp, path: FilePath, hide_below: float = 0.0) -> None:
    def state_text(state: int) -> list[str]:
        return [] if mdp.type == "smm" else [str(mdp.observations[mdp.state_label[state]])]

    def edge_text(edge: int) -> list[str]:
        step = [str(mdp.actions[mdp.edge_action[edge]]), str(mdp.observations[mdp.edge_observation[edge]])]
        return step[: {"mc": 0, "mdp": 1, "smm": 2}[mdp.type]]

    starts = sums_by(mdp.initial_states, mdp.initial_probability, mdp.n_states)
    edges = (mdp.edge_source, mdp.edge_target, mdp.step_probability)
    draw(Graph(state_text, starts, mdp.ending, *edges, edge_text), path, hide_below)


def draw(graph: Graph, path: FilePath, hide_below: float = 0.0) -> None:
    """Leaves out the edges of less probability than `hide_below`, and the states that only they lead to."""
    shown, edges = _visible(graph, check_number("hide_below", hide_below, 0, 1))
    if len(edges) > MAX_EDGES:
        cause = f"{len(edges):,} edges are too many to draw (the limit is {MAX_EDGES:,})"
        raise file_error(path, f"{cause}; hide rare ones with hide_below or --hide-below")
    kind = Path(path).suffix.lower()[1:]
    command = ["dot", f"-T{kind}", *(_PNG_SIZE if kind == "png" else ())]
    check_can_draw(path)
    drawn = subprocess.run(command, input="\n".join(_lines(shown, edges)).encode(), capture_output=True)
    if drawn.returncode:
        raise file_error(path, f"Graphviz failed: {drawn.stderr.decode(errors='replace').strip()}")
    with atomic_path(path) as draft:
        draft.write_bytes(drawn.stdout)


def _visible(graph: Graph, hide_below: float) -> tuple[Graph, Int64s]:
    """The graph without its rare starts (the likeliest stays), and the edges that are left to reach."""
    starts = graph.start_probability
    starts = np.where(starts >= min(hide_below, starts.max()), starts, 0)
    common, reached = graph.probability >= hide_below, starts > 0
    while not reached[targets := graph.target[common & reached[graph.source]]].all():
        reached[targets] = True
    return graph._replace(start_probability=starts), np.flatnonzero(common & reached[graph.source])


def _lines(graph: Graph, edges: Int64s) -> Iterator[str]:
    """One arrow for each pair of states, with a line of text for each edge."""
    arrows, starts = defaultdict(list), np.flatnonzero(graph.start_probability)
    for edge in edges.tolist():
        step = " / ".join(map(_shown, parts := graph.edge_text(edge))) + (": " if parts else "")
        arrows[graph.source[edge], graph.target[edge]].append(f"{step}{graph.probability[edge]:.3g}")
    yield "digraph model {"
    yield "rankdir=LR;" if len(arrows) <= _MAX_LAYERED_ARROWS else "layout=sfdp; overlap=scale; K=2;"
    yield 'node [shape=box, style="rounded,filled", fillcolor="#e8f0f8", fontname=Helvetica];'
    yield 'edge [fontname=Helvetica, fontsize=10, color="#707070"];'
    for state in np.union1d(starts, graph.target[edges]).tolist():
        lines, ending = [f"q{state}", *map(_shown, graph.state_text(state))], graph.end_probability[state]
        lines += [f"ends: {ending:.3g}"] if ending else []
        yield f"{state} [label={_joined(lines)}, peripheries={2 if ending else 1}];"
    for state in starts:
        yield f"start{state} [shape=point, fillcolor=black];"
        yield f'start{state} -> {state} [label="{graph.start_probability[state]:.3g}"];'
    for (source, target), steps in arrows.items():
        yield f"{source} -> {target} [label={_joined(steps)}];"
    yield "}"


def _joined(lines: list[str]) -> str:
    """Graphviz limits the length of one string, but not of a sum."""
    return '"' + '\\n" + "'.join(lines) + '"'


def _shown(label: str) -> str:
    """Text in which Graphviz finds no escape or entity."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in label)
    text = text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]}..."
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
