"""IoAlergia: red-blue state merging under the Hoeffding test.

Folding is lazy. A blue edge keeps a bag of the subtrees that have arrived at it, and the first of them is
its blue node. Once the edge is resolved, each subtree is pushed through the red states until its branches
meet other blue edges. So every step of the data is folded once.
"""

from typing import NamedTuple

import numpy as np

from fastqa.automata.assembly import assemble, label_mask
from fastqa.automata.edge_table import START, EdgeTable, empty_edge_table, first_room, slot_of
from fastqa.automata.heap import Heap, empty_heap, pop, push
from fastqa.automata.hoeffding import Hoeffding, compatible, hoeffding_test
from fastqa.automata.prefix_tree import LEVEL_SHIFT, ROOT, PrefixTree, build_prefix_tree
from fastqa.automata.records import BATCH, Records, grown, prefetch, record, signed, unsigned
from fastqa.core.arrays import NONE, Int32s
from fastqa.core.kernel import inline, lean_kernel
from fastqa.core.traces import Traces
from fastqa.models.model import Model

_CHUNK = 16  # a bag is a linked list of chunks, each of this many subtrees
_AHEAD = 16  # nodes between a prefetch and its use

_SUBTREE = record(int32="node count first end")
_FOLD = record(int64="row", int32="node count first end")  # a subtree on its way, at the state of that row
_BLUE = record(int64="key", int32="first_chunk last_subtree")
_RED = record(int64="rank", int32="count first end next")  # `next` is by rank, among the states of a label
_PROGRESS = record(int64="n_edges n_states n_folds n_chunks free_chunk chunk last_subtree row")


class _Merger(NamedTuple):
    progress: Records  # one record; its last three fields tell which bag is being emptied, and where to
    table: EdgeTable
    queue: Heap
    blues: Records  # per edge
    reds: Records  # per state
    first_red: Int32s  # per label
    label_mask: int
    bagged: Records
    next_chunk: Int32s
    folds: Records  # a stack


def ioalergia(traces: Traces, eps: float) -> Model:
    """IoAlergia's model of at least one trace. Symbols are ordered by their indices."""
    return merge_states(build_prefix_tree(traces), eps)


def count_merges(model: Model) -> int:
    """The merges behind a learned model: every edge was blue once, and was either merged or promoted."""
    return model.n_edges + len(model.initial_states) - model.n_states


def merge_states(tree: PrefixTree, eps: float) -> Model:
    traces, test = tree.traces, hoeffding_test(tree, eps)
    merger = _start(tree, first_room(traces))
    while not _merge(merger, test):
        if merger.progress["n_edges"][0] == len(merger.blues):
            merger = _with_room(merger, len(traces), 4 * len(merger.blues))
    by_rank = np.argsort(merger.reds["rank"][: merger.progress["n_states"][0]])
    return assemble(traces, merger.table, np.argsort(by_rank) - 1)


def _start(tree: PrefixTree, room: int) -> _Merger:
    """A merger whose first task is to fold the whole tree into START."""
    traces, root = tree.traces, tree.nodes[ROOT]
    n_chunks = _most_chunks(len(traces), room)
    merger = _Merger(
        np.array([(0, 1, 1, 0, NONE, NONE, NONE, START)], _PROGRESS),
        empty_edge_table(traces, room),
        empty_heap(room),
        np.empty(room, _BLUE),
        np.empty(room + 1, _RED),
        np.full(label_mask(traces) + 1, NONE, np.int32),
        label_mask(traces),
        np.empty(n_chunks * _CHUNK, _SUBTREE),
        np.empty(n_chunks, np.int32),
        np.empty(len(traces) + _CHUNK, _FOLD),
    )
    merger.reds["rank"][START] = root["rank"]
    merger.folds[0] = (START, ROOT, max(root["count"], 2), root["first"], root["end"])  # never a tail
    return merger


def _most_chunks(n_traces: int, n_edges: int) -> int:
    """A trace is in one bag at most, and only a bag's last chunk has gaps."""
    return n_traces // _CHUNK + min(n_traces, n_edges) + 2


def _with_room(merger: _Merger, n_traces: int, room: int) -> _Merger:
    n_chunks, used = _most_chunks(n_traces, room), merger.progress["n_chunks"][0]
    return merger._replace(
        table=merger.table.with_room(room),
        queue=merger.queue.with_room(room),
        blues=grown(merger.blues, room),
        reds=grown(merger.reds[: merger.progress["n_states"][0]], room + 1),
        bagged=grown(merger.bagged[: used * _CHUNK], n_chunks * _CHUNK),
        next_chunk=grown(merger.next_chunk, n_chunks),
    )


@lean_kernel
def _merge(merger: _Merger, test: Hoeffding) -> bool:
    """Go on until no blue edge is left (True), or until a batch of work or the room for edges is used up."""
    progress = merger.progress[0]
    test.work[0] = 0
    while test.work[0] < BATCH and progress.n_edges < len(merger.blues):
        if progress.n_folds:
            test.work[0] += _fold(merger, test.nodes, test.symbols)
        elif progress.chunk != NONE:
            _unpack_chunk(merger, test.nodes, test.symbols)
        elif merger.queue.size[0]:
            rank = merger.queue.entries[0].priority
            blue = merger.blues[pop(merger.queue)]
            progress.chunk, progress.last_subtree = blue.first_chunk, blue.last_subtree
            label = blue.key % merger.table.stride & merger.label_mask
            state = _resolve(merger, test, blue.first_chunk * _CHUNK, label, rank)
            progress.row = state * merger.table.stride
            merger.table.slots[slot_of(merger.table.slots, blue.key)].target = progress.row
        else:
            return True
    return False


@inline
def _resolve(merger: _Merger, test: Hoeffding, subtree: int, label: int, rank: int) -> int:
    """The first red state that is compatible with a blue node, or else the state that it is promoted to."""
    reds, blue = merger.reds, merger.bagged[subtree]
    state, before = merger.first_red[label], NONE
    while state != NONE:
        red = reds[state]
        if compatible(test, red, blue):
            return state
        if red.rank < rank:
            before = state
        state = red.next
    state = merger.progress[0].n_states
    merger.progress[0].n_states += 1
    red = reds[state]
    red.rank, red.count, red.first, red.end = rank, blue.count, blue.first, blue.end
    if before == NONE:
        red.next, merger.first_red[label] = merger.first_red[label], state
    else:
        red.next, reds[before].next = reds[before].next, state
    return state


@inline
def _unpack_chunk(merger: _Merger, nodes: Records, symbols: Int32s) -> None:
    """Move the next chunk of the resolved edge's bag to the stack, its first subtree on top."""
    progress = merger.progress[0]
    chunk = progress.chunk
    is_last = progress.last_subtree // _CHUNK == chunk
    last = progress.last_subtree if is_last else (chunk + 1) * _CHUNK - 1
    progress.chunk = NONE if is_last else merger.next_chunk[chunk]
    for index in range(last, chunk * _CHUNK - 1, -1):
        subtree, fold = merger.bagged[unsigned(index)], merger.folds[unsigned(progress.n_folds)]
        fold.row, fold.node, fold.count = progress.row, subtree.node, subtree.count
        fold.first, fold.end = subtree.first, subtree.end
        progress.n_folds += subtree.first < subtree.end
        prefetch(merger.bagged, progress.chunk * _CHUNK + index % _CHUNK)
        if subtree.count == 1:
            prefetch(symbols, subtree.first)
            prefetch(symbols, subtree.end - 1)
        else:
            prefetch(nodes, subtree.first)
    merger.next_chunk[chunk], progress.free_chunk = progress.free_chunk, chunk


@lean_kernel
def _fold(merger: _Merger, nodes: Records, symbols: Int32s) -> int:
    """Push the stacked subtrees through the red states, depth first, and return the work done."""
    progress, slots, folds = merger.progress[0], merger.table.slots, merger.folds
    top, work = progress.n_folds, 0
    while top and work < BATCH and progress.n_edges < len(merger.blues):
        fold = folds[unsigned(top - 1)]
        row, node, count = fold.row, signed(fold.node), signed(fold.count)
        first, end = signed(fold.first), signed(fold.end)
        key, slot = row, slots[0]
        if count == 1:
            top -= 1
        else:
            ahead = nodes[unsigned(min(first + _AHEAD, len(nodes) - 1))]
            prefetch(symbols, ahead.first)
            prefetch(symbols, ahead.end - 1)
            fold.first += 1
            top -= first + 1 == end
            node, child = first, nodes[unsigned(first)]
            count, first, end = signed(child.count), signed(child.first), signed(child.end)
            key = row + child.symbol
            slot = slots[slot_of(slots, key)]
            slot.count += count
            row = slot.target
        work += 4
        if count == 1:
            work -= first
            while row != NONE and first < end:
                key = row + symbols[unsigned(first)]
                slot = slots[slot_of(slots, key)]
                slot.count += 1
                row = slot.target
                first += 1
            work += first
        if row == NONE:
            if slot.key == NONE:
                along_tail = first - nodes[node].first
                _open_edge(merger, key, nodes[node].rank + (along_tail << LEVEL_SHIFT), count)
            elif first == end:
                continue
            subtree = merger.bagged[unsigned(_extend_bag(merger, slot.edge))]
            subtree.node, subtree.count, subtree.first, subtree.end = node, count, first, end
        elif first < end:
            fold = folds[unsigned(top)]
            fold.row, fold.node, fold.count, fold.first, fold.end = row, node, count, first, end
            top += 1
    progress.n_folds = top
    return work


@inline
def _open_edge(merger: _Merger, key: int, rank: int, count: int) -> None:
    progress, slot = merger.progress[0], merger.table.slots[slot_of(merger.table.slots, key)]
    slot.key, slot.count, slot.edge = key, count, progress.n_edges
    blue = merger.blues[progress.n_edges]
    blue.key, blue.last_subtree = key, NONE
    push(merger.queue, progress.n_edges, rank, 0)
    progress.n_edges += 1


@inline
def _extend_bag(merger: _Merger, edge: int) -> int:
    """Where the next subtree of an edge's bag goes."""
    blue, progress = merger.blues[np.uint32(edge)], merger.progress[0]
    index = blue.last_subtree + 1
    if index % _CHUNK == 0:
        chunk = progress.free_chunk
        if chunk == NONE:
            chunk = progress.n_chunks
            progress.n_chunks += 1
        else:
            progress.free_chunk = merger.next_chunk[chunk]
        if blue.last_subtree == NONE:
            blue.first_chunk = chunk
        else:
            merger.next_chunk[blue.last_subtree // _CHUNK] = chunk
        index = chunk * _CHUNK
    blue.last_subtree = index
    return index
