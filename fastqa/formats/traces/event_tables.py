"""An event log's columns as Arrow arrays, from Parquet or a data frame."""

import json
import uuid
from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

import pyarrow as pa

from fastqa.core.errors import InputError
from fastqa.core.files import FilePath, check_version
from fastqa.core.labels import labels_from_json
from fastqa.formats.traces.event_columns import TIME_ROLES, Columns, find_columns
from fastqa.formats.traces.objects import code_objects
from fastqa.formats.traces.options import Options

VERSION = 1
NOTE_KEY = b"fastqa"  # in a Parquet file of ours: its version, and the columns whose labels are JSON
EMPTY = "the log is empty: it has no rows"
NUMERIC_ROLES = ("reward", *TIME_ROLES)  # their values seldom repeat, so they get no dictionary

_BLOCK_ROWS = 1 << 20

Decoder = Callable[[Any], Hashable]


class EventTable(NamedTuple):
    columns: Columns
    cells: dict[str, pa.ChunkedArray]  # by role; but for NUMERIC_ROLES in dictionary blocks, 4 bytes a cell
    separator: str | None  # None unless the cells are text as it was typed
    decoders: Mapping[str, Decoder]  # for the roles whose cells only stand for their labels
    error: Callable[[int, str], InputError]  # for a row and a cause


def read_parquet_table(path: FilePath, options: Options) -> EventTable:
    from fastqa.formats.parquet import open_parquet

    with open_parquet(path, "trace") as file:
        note = json.loads((file.schema_arrow.metadata or {}).get(NOTE_KEY, b"{}"))
        check_version(note.get("version", VERSION), VERSION)
        columns = find_columns(file.schema_arrow.names, options)
        names = {role: columns.names[place] for role, place in columns.places.items()}
        flat = {column.path for column in file.schema}
    # Parquet stores text as dictionaries already. Episodes must be numbered in order of appearance, though.
    coded = flat & {name for role, name in names.items() if role not in ("episode", *NUMERIC_ROLES)}
    with open_parquet(path, "trace", read_dictionary=coded) as file:
        blocks: dict[str, list[pa.Array]] = {role: [] for role in names}
        for batch in file.iter_batches(_BLOCK_ROWS, columns=list(names.values())):
            batch.validate(full=True)
            for role, name in names.items():
                blocks[role].append(_encoded(batch[name], role, name))
        if not blocks["observation"]:
            raise InputError(EMPTY)
        decoders: dict[str, Decoder] = {
            role: _from_json for role, name in names.items() if name in note.get("json", [])
        }
        decoders |= {
            role: _from_uuid for role in names if _is_uuid(file.schema_arrow.field(names[role]).type)
        }
        cells = {role: pa.chunked_array(blocks[role]) for role in names}
    return EventTable(
        columns, cells, None, decoders, lambda row, cause: InputError(f"{path}, row {row + 1}: {cause}")
    )


def frame_table(frame: Any, options: Options) -> EventTable:
    """From a data frame of pandas, polars or Arrow. Columns without a role are not touched."""
    if any(
        name is not None and name not in frame for name in getattr(getattr(frame, "index", 0), "names", ())
    ):
        frame = frame.reset_index()
    keys = list(frame.column_names if hasattr(frame, "column_names") else frame.columns)
    columns = find_columns([str(key) for key in keys], options)
    if not len(frame):
        raise InputError(EMPTY)
    cells, decoders = {}, {}
    for role, place in columns.places.items():
        try:
            array, decoder = _frame_column(frame[keys[place]], role)
            cells[role] = _encoded(array, role, columns.name(role))
        except (pa.ArrowException, TypeError) as problem:
            raise InputError(
                f"cannot read the column {columns.name(role)!r}: {one_line(problem)}"
            ) from problem
        if decoder:
            decoders[role] = decoder
    return EventTable(
        columns, cells, None, decoders, lambda row, cause: InputError(f"the row at index {row}: {cause}")
    )


def _frame_column(series: Any, role: str) -> tuple[pa.ChunkedArray, Decoder | None]:
    """Labels for which Arrow has no plain type, such as tuples or a mix, are numbered here."""
    is_pandas = hasattr(series, "iloc")
    try:
        if str(getattr(series, "dtype", "")) != "Object":  # polars would hand over pointers
            array = pa.array(series) if is_pandas else series
            array = pa.chunked_array([array] if isinstance(array, pa.Array) else array)
            if not pa.types.is_nested(array.type):
                return array, _from_uuid if _is_uuid(array.type) else None
    except (pa.ArrowException, OverflowError):
        pass
    values = series.to_pylist() if hasattr(series, "to_pylist") else series.to_list()
    if is_pandas:
        values = [None if missing else value for value, missing in zip(values, series.isna(), strict=True)]
    if role in (*NUMERIC_ROLES, "ending", "truncated"):
        return pa.chunked_array(
            [[None if value is None else str(value) for value in values]], pa.string()
        ), None
    coded = code_objects([values], len(values))
    missing = coded.codes == (coded.labels.index(None) if None in coded.labels else -1)
    return pa.chunked_array([pa.array(coded.codes, mask=missing)]), coded.labels.__getitem__


def _encoded(array: Any, role: str, name: str) -> Any:
    if pa.types.is_nested(array.type):
        raise InputError(f"the column {name!r} must hold text or numbers, not {array.type}")
    array = array.cast(getattr(array.type, "storage_type", array.type))
    if array.type in (pa.float16(), pa.null()):
        array = array.cast(pa.float64())
    return array if role in NUMERIC_ROLES else array.dictionary_encode()


def _is_uuid(kind: pa.DataType) -> bool:
    return bool(getattr(kind, "storage_type", kind) == pa.binary(16))


def _from_uuid(value: bytes) -> str:
    return str(uuid.UUID(bytes=value))


def _from_json(text: str) -> Hashable:
    label: Hashable = labels_from_json([json.loads(text)])[0]
    return label


def one_line(problem: Exception) -> str:
    return " ".join(str(problem).split())[:200]
