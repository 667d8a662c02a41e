"""The frequency prefix tree of a set of traces, as one array of nodes.

A node's children are `nodes[first:end]`, in the order of their symbols. A node that only one trace reaches
is a tail and stores no children: its `first:end` is the rest of that trace in `symbols`. The children of
ROOT are the first observations. `rank` orders nodes by the length of their prefix, then by its symbols.

The tree comes from sorting the traces. Each carries its next few symbols packed in a key, so that the sort
seldom goes back to the traces themselves.
"""

from functools import partial
from math import frexp
from typing import Any, NamedTuple

import numpy as np

from fastqa.core.arrays import Int32s, Int64s, lengthened
from fastqa.core.kernel import inline, kernel
from fastqa.core.threads import n_cores, run_together
from fastqa.core.traces import Traces
from fastqa.learners.edge_table import symbol_limit
from fastqa.learners.records import BATCH, Records, prefetch_steps, record, signed, unsigned

ROOT = 0
LEVEL_SHIFT = 32  # rank = level << LEVEL_SHIFT | the place of the node's first trace in sorted order

_NODE = record(int64="rank", int32="symbol count first end")
_TRACE = record(int64="key", int32="first end")
_ENDED = 0  # in a key, where a symbol stands as itself plus one
_DIGIT_BITS = 8
_FEW = 32  # traces that a quadratic sort handles best
_FEW_BITS = _FEW.bit_length()
_NARROW = 256  # symbols that a byte can tell apart
_MANY_TRACES, _MOST_THREADS = 50_000, 4
_MOST_DIVISIONS = 64
_AHEAD = 24  # traces between a prefetch and its use


class PrefixTree(NamedTuple):
    traces: Traces
    nodes: Records


class _Sorter(NamedTuple):
    symbols: Any  # of 8 or 32 bits
    width: int  # bits of a symbol in a key
    symbols_a_key: int
    traces: Records
    spare: Records
    buckets: Int64s
    ranges: Int64s  # a stack of ranges of `traces` that are yet to be sorted


class _Job:
    """Nodes whose subtrees one thread grows, in its own region `nodes[next_node:limit]`."""

    def __init__(self, sorter: _Sorter, waiting: Any) -> None:
        self.sorter = sorter
        self.stack, self.n_waiting = np.empty(len(sorter.traces) + 1, np.int32), len(waiting)
        self.stack[: len(waiting)] = waiting
        self.next_node = self.limit = 0

    def work(self, nodes: Records, batch: int = BATCH) -> None:
        self.next_node, self.n_waiting = _expand(
            self.sorter, nodes[: self.limit], self.next_node, self.stack, self.n_waiting, batch
        )


def build_prefix_tree(traces: Traces, n_threads: int | None = None) -> PrefixTree:
    """`nodes` has unused gaps, which take no memory. By default, only many traces get several threads."""
    if symbol_limit(traces) <= _NARROW:  # traces are visited in no order, so it pays if they fit the cache
        traces = traces.trusted_replace(symbols=traces.symbols.astype(np.uint8))
    n_threads = n_threads or (min(n_cores(), _MOST_THREADS) if len(traces) >= _MANY_TRACES else 1)
    region = len(traces) + (2 * len(traces) + traces.n_steps // 8) // n_threads + 64
    top = _Job(_sorted_by_first_keys(traces), [ROOT])
    top.next_node, top.limit = ROOT + 1, region
    nodes = np.empty(region * n_threads, _NODE)
    nodes[ROOT] = (0, 0, len(traces), 0, len(traces))
    jobs, granted = _divide(top, nodes, n_threads), region
    while jobs := [job for job in jobs if job.n_waiting]:
        for job in jobs:
            if job.next_node + len(traces) > job.limit:
                job.next_node, job.limit, granted = granted, granted + region, granted + region
        if granted > len(nodes):
            nodes = lengthened(nodes, 2 * granted)
        run_together([partial(job.work, nodes) for job in jobs])
    return PrefixTree(traces, nodes)


def _sorted_by_first_keys(traces: Traces) -> _Sorter:
    width, index_bits = symbol_limit(traces).bit_length(), max(len(traces).bit_length(), _FEW_BITS)
    sorter = _Sorter(
        traces.symbols, width, (63 - index_bits) // width, *np.empty((2, len(traces)), _TRACE), **_scratch()
    )
    keys = np.empty(len(traces), np.int64)
    _first_keys(sorter, traces.initial, traces.offsets, index_bits, keys)
    keys.sort()
    _unpack_keys(keys, traces.offsets, index_bits, sorter.traces)
    return sorter


def _scratch() -> dict[str, Any]:
    return {
        "buckets": np.empty(1 << _DIGIT_BITS, np.int64),
        "ranges": np.empty(2 * 10 << _DIGIT_BITS, np.int64),
    }


def _divide(top: _Job, nodes: Records, n_threads: int) -> list[_Job]:
    """Expand the largest nodes. Then each job gets the nodes that wait in its share of the sorted traces."""
    if n_threads == 1:
        return [top]
    n_traces = len(top.sorter.traces)
    for _ in range(_MOST_DIVISIONS):
        waiting = top.stack[: top.n_waiting]
        waiting[:] = waiting[np.argsort(nodes["count"][waiting])]
        if not len(waiting) or nodes["count"][waiting[-1]] * 4 * n_threads < n_traces:
            break
        top.work(nodes, batch=1)
    waiting = top.stack[: top.n_waiting]
    middle = nodes["first"][waiting].astype(np.int64) + nodes["count"][waiting] // 2
    jobs = [
        _Job(top.sorter._replace(**_scratch()), waiting[middle * n_threads // n_traces == share])
        for share in range(n_threads)
    ]
    jobs[0].next_node, jobs[0].limit = top.next_node, top.limit
    return jobs


@kernel
def _expand(
    sorter: _Sorter, nodes: Records, n_nodes: int, waiting: Int32s, n_waiting: int, batch: int
) -> tuple[int, int]:
    """Give waiting nodes their children, depth first. Until then, their `first:end` is a range of traces."""
    traces, work = sorter.traces, 0
    while n_waiting and work < batch:
        node = nodes[np.uint32(waiting[n_waiting - 1])]
        if n_nodes + node.count > len(nodes):
            break
        n_waiting -= 1
        low, high, level = signed(node.first), signed(node.end), node.rank >> LEVEL_SHIFT
        work += node.count + 4
        used = np.uint32(level) % np.uint32(sorter.symbols_a_key)
        if used == 0 and level:
            _load_keys(sorter, low, high, level)
            _sort_by_key(sorter, low, high)
        shift = (sorter.symbols_a_key - 1 - used) * sorter.width
        node.first = n_nodes
        while low < high:
            prefix = traces[unsigned(low)].key >> shift
            end = _end_of_run(traces, low, high, (prefix + 1) << shift)
            digit = prefix & ((1 << sorter.width) - 1)
            if digit != _ENDED:
                child, trace = nodes[unsigned(n_nodes)], traces[unsigned(low)]
                child.symbol, child.count, child.rank = digit - 1, end - low, (level + 1) << LEVEL_SHIFT | low
                child.first = trace.first + level if end - low == 1 else low
                child.end = trace.end if end - low == 1 else end
                n_nodes += 1
            low = end
        node.end = n_nodes
        for index in range(n_nodes - 1, node.first - 1, -1):
            waiting[unsigned(n_waiting)] = index
            n_waiting += nodes[unsigned(index)].count > 1
    return n_nodes, n_waiting


@inline
def _end_of_run(traces: Records, low: int, high: int, limit: int) -> int:
    """The first trace after `low` whose key is not below `limit`."""
    end = low + 1
    while end + _FEW < high and unsigned(traces[unsigned(end + _FEW)].key) < unsigned(limit):
        end += _FEW
    while end < high and unsigned(traces[unsigned(end)].key) < unsigned(limit):
        end += 1
    return end


@inline
def _packed(sorter: _Sorter, key: int, first: int, end: int, count: int) -> int:
    """`key`, followed by the first `count` of `symbols[first:end]`."""
    end = min(first + count, end)
    for position in range(first, end):
        key = (key << sorter.width) + sorter.symbols[unsigned(position)] + 1
    return key << (first + count - end) * sorter.width


@kernel
def _first_keys(sorter: _Sorter, initial: Int32s, offsets: Int64s, index_bits: int, keys: Int64s) -> None:
    """Each trace's first key, with its index in the lowest bits: NumPy sorts plain integers fastest."""
    for trace in range(len(keys)):
        key = _packed(
            sorter, initial[trace] + 1, offsets[trace], offsets[trace + 1], sorter.symbols_a_key - 1
        )
        keys[trace] = key << index_bits | trace


@kernel
def _unpack_keys(keys: Int64s, offsets: Int64s, index_bits: int, traces: Records) -> None:
    for place in range(len(keys)):
        trace, index = traces[place], keys[place] & ((1 << index_bits) - 1)
        trace.key, trace.first = keys[place] >> index_bits, offsets[unsigned(index)]
        trace.end = offsets[unsigned(index + 1)]


@inline
def _load_keys(sorter: _Sorter, low: int, high: int, level: int) -> None:
    """Pack what follows the first `level` items of each trace, of which the first is its observation."""
    for index in range(low, high):
        ahead = sorter.traces[min(index + _AHEAD, len(sorter.traces) - 1)]
        prefetch_steps(sorter.symbols, ahead.first + level - 1, ahead.first + level + sorter.symbols_a_key)
        trace = sorter.traces[unsigned(index)]
        trace.key = _packed(
            sorter, signed(0), trace.first + level - 1, signed(trace.end), sorter.symbols_a_key
        )


@kernel
def _sort_by_key(sorter: _Sorter, low: int, high: int) -> None:
    """Radix sort from the highest bit in which keys differ."""
    traces, spare, buckets, ranges = sorter.traces, sorter.spare, sorter.buckets, sorter.ranges
    ranges[0], ranges[1], top = low, high, 2
    while top:
        top -= 2
        low, high = ranges[top], ranges[top + 1]
        if high - low <= _FEW:
            _sort_few(sorter, low, high)
            continue
        differing = 0
        for index in range(low, high):
            differing |= traces[unsigned(index)].key ^ traces[low].key
        if differing == 0:
            continue
        shift, mask = max(frexp(float(differing))[1] - _DIGIT_BITS, 0), (1 << _DIGIT_BITS) - 1
        for digit in range(len(buckets)):
            buckets[digit] = 0
        for index in range(low, high):
            spare[unsigned(index)] = traces[unsigned(index)]
            buckets[traces[unsigned(index)].key >> shift & mask] += 1
        first = low
        for digit in range(len(buckets)):
            size, buckets[digit] = buckets[digit], first
            if size > 1 and shift:
                ranges[top], ranges[top + 1] = first, first + size
                top += 2
            first += size
        for index in range(low, high):
            digit = spare[unsigned(index)].key >> shift & mask
            traces[unsigned(buckets[digit])] = spare[unsigned(index)]
            buckets[digit] += 1


@inline
def _sort_few(sorter: _Sorter, low: int, high: int) -> None:
    """Each trace goes to the place that is the number of smaller keys. That needs no branch."""
    keys, size, spare = sorter.buckets, high - low, sorter.spare[low:high]
    for index in range(size):
        spare[index] = sorter.traces[unsigned(low + index)]
        keys[index] = spare[index].key << _FEW_BITS | index
    for index in range(size):
        place = low
        for other in range(size):
            place += keys[other] < keys[index]
        sorter.traces[unsigned(place)] = spare[index]
