"""Reads automata from DOT, as fastqa, AALpy, jAlergia and LearnLib write them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fastqa.core.arrays import NONE, Floats, Int32s, Int64s, offsets_of, sums_by
from fastqa.core.distributions import ROW_TOLERANCE
from fastqa.core.errors import InputError, check_choice, check_number, file_error
from fastqa.core.files import FilePath
from fastqa.core.labelled_mdp import LabelledMdp
from fastqa.core.labels import Labels, observation_bits
from fastqa.core.traces import MODEL_TYPES
from fastqa.formats.dot.drawing import Drawing, Edge, is_count, read_drawing
from fastqa.formats.dot.forms import probability_of, read_automaton
from fastqa.formats.reading import located
from fastqa.formats.rounding import scale_rounded
from fastqa.formats.traces.codes import code_labels


class DotGraph(NamedTuple):
    """`mdp` may break one rule of its type: an action and an observation can lead to several states."""

    mdp: LabelledMdp
    state_names: list[str]
    ambiguity: InputError | None  # says where it does


def read_dot(path: FilePath, type: str | None = None) -> LabelledMdp:
    """A model, in which a trace leads to one state."""
    graph = read_dot_graph(path, type)
    if graph.ambiguity:
        raise graph.ambiguity
    return graph.mdp


def read_dot_graph(path: FilePath, type: str | None = None) -> DotGraph:
    drawing = read_drawing(path)
    type, shown, transitions = read_automaton(drawing, type and check_choice("model type", type, MODEL_TYPES))
    names, edges = list(drawing.nodes), [transition.edge for transition in transitions]
    index_of = {name: index for index, name in enumerate(names)}
    source = np.array([index_of[edge.source] for edge in edges], np.int64)
    target = np.array([index_of[edge.target] for edge in edges], np.int32)
    actions, action = _encode(drawing, "action", (step.action for step in transitions))
    if type == "smm":
        observations, observation = _encode(
            drawing, "observation", (step.observation for step in transitions)
        )
        state_label = np.full(len(names), NONE, np.int32)
    else:
        observations, state_label = _encode(drawing, "observation", shown)
        observation = state_label[target]
    with located(path):
        bits = observation_bits(len(actions), len(observations))
    row = source * len(actions) + action
    probability = _normalise(path, edges, row, [step.probability for step in transitions])

    # Parallel edges are one edge.
    keys = np.stack((row << bits | observation, target), axis=1)
    _, kept, merged = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    counts = _counts([edge.steps for edge in edges])
    initial = np.array([index_of[edge.target] for edge in drawing.starts], np.int32)
    chances = [probability_of(drawing, edge) for edge in drawing.starts]
    order = np.argsort(state_label[initial], kind="stable")
    mdp = LabelledMdp(
        type,
        (None,) if type == "mc" else actions,
        observations,
        state_label,
        initial[order],
        _normalise(path, drawing.starts, np.zeros(len(initial), np.int64), chances)[order],
        offsets_of(np.bincount(source[kept], minlength=len(names))),
        action[kept],
        observation[kept],
        target[kept],
        sums_by(merged.ravel(), probability),
        None if counts is None else np.bincount(merged.ravel(), counts).astype(np.int64),
        **(_learned_notes(drawing) if drawing.is_ours else {}),
    )
    repeats = [edges[edge] for edge in kept[1:][np.diff(keys[kept, 0]) == 0][:1]]
    repeats += [drawing.starts[edge] for edge in order[1:][np.diff(state_label[initial[order]]) == 0][:1]]
    cause = "one observation leads to two states, so this is an environment (see load_env), not a model"
    return DotGraph(mdp, names, file_error(path, cause, repeats[0].line) if repeats else None)


def _counts(texts: list[str]) -> Int64s | None:
    return np.array([int(text) for text in texts]) if texts and all(map(is_count, texts)) else None


def _learned_notes(drawing: Drawing) -> dict[str, Any]:
    """What our own files say of the ends of traces, and of the data behind the model."""
    states, steps = drawing.nodes.values(), drawing.notes.get("steps", "")
    notes: dict[str, Any] = {"learned_steps": int(steps) if is_count(steps) else None}
    if any("ends" in state for state in states):
        try:
            ends = [check_number("ends", float(state.get("ends", 0)), 0, 1) for state in states]
        except ValueError as error:
            raise file_error(drawing.path, "a state's `ends` is not a probability") from error
        notes["end_probability"] = np.array(ends)
        notes["state_count"] = _counts([state.get("visits", "") for state in states])
    return notes


def _normalise(path: FilePath, edges: list[Edge], row: Int64s, given: list[float]) -> Floats:
    """Rounded probabilities are scaled to sum to 1; those in full precision stay as they are."""
    row = np.unique(row, return_inverse=True)[1]
    scaled = scale_rounded(np.array(given), row)
    totals = np.bincount(row, scaled)[row]
    if len(wrong := np.flatnonzero(np.abs(totals - 1) > ROW_TOLERANCE)):
        edge = edges[wrong[0]]
        cause = f"from {edge.source!r}, {edge.text!r} and its alternatives sum to {totals[wrong[0]]:.6g}"
        raise file_error(path, f"{cause}, not 1", edge.line)
    return scaled / np.where(np.abs(totals - 1) < 1e-9, 1, totals)


def _encode(drawing: Drawing, kind: str, texts: Iterable[str]) -> tuple[Labels, Int32s]:
    with located(drawing.path):
        return code_labels([drawing.exact.get((kind, text), text) for text in texts])
