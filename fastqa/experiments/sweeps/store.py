"""A sweep's folder.

Finished runs go to a journal at once, and from time to time into the two Parquet files, which are replaced
whole. A journal row replaces any earlier row with its id, so repeating a step after a crash does no harm.
Everything is streamed: only the ids, at eight bytes each, are held for all runs.
"""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from fastqa.core.errors import InputError, file_error
from fastqa.core.files import FilePath, atomic_path, check_format, naming_file
from fastqa.experiments.sweeps.journal import Journal, read_journal
from fastqa.experiments.sweeps.rows import CURVES, RUNS, STAMP_KEY, VERSION, curves_of, runs_of

RUNS_FILE, CURVES_FILE, JOURNAL_FILE, LOCK_FILE = "runs.parquet", "curves.parquet", ".journal", ".lock"
_FILES = {CURVES_FILE: (CURVES, curves_of), RUNS_FILE: (RUNS, runs_of)}
_GROUP_BYTES = 2**22  # of a row group, in memory
_READ_ROWS = 4096
_FOLD_SECONDS = 30.0  # the least time between rewrites
_FOLD_SHARE = 0.02  # and the most of a sweep's time that they may take

Keys = NDArray[np.uint64]


class Store:
    """The writing end of a folder; see `open_store`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._journal = Journal(folder / JOURNAL_FILE)
        for name in _FILES:
            _stored_schema(folder / name)
        self.fold()
        tables = _read_parquet(folder / RUNS_FILE, ["id", "error"])
        self._succeeded = np.sort(_all_keys(table.filter(table["error"].is_null()) for table in tables))

    def has(self, ids: list[str]) -> NDArray[np.bool_]:
        """Which of these runs had succeeded when the folder was opened."""
        return _is_among(_keys(ids), self._succeeded)

    def add(self, rows: pa.Table) -> None:
        self._journal.append(rows)

    def fold_if_due(self) -> None:
        if time.monotonic() > self._next_fold:
            self.fold()

    def fold(self) -> None:
        """Move the journal's runs into the Parquet files."""
        started, journal = time.monotonic(), self._folder / JOURNAL_FILE
        if len(keys := _all_keys(read_journal(journal))):
            for name, (schema, _) in _FILES.items():
                path = self._folder / name
                _write_parquet(path, _widened(schema, path), _merged(path, keys, read_journal(journal)))
        self._journal.clear()
        self._next_fold = time.monotonic() + max(_FOLD_SECONDS, (time.monotonic() - started) / _FOLD_SHARE)


@contextmanager
def open_store(folder: FilePath) -> Iterator[Store]:
    """Lock a folder for one sweep. The system releases the lock however the process ends."""
    path = Path(folder)
    if path.exists() and not path.is_dir():
        raise file_error(folder, "this is a file, not a folder")
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise file_error(folder, "another sweep is running in this folder") from None
    with lock:
        for draft in path.glob(f".{'[0-9a-f]' * 32}.draft"):
            draft.unlink()
        yield Store(path)


def read_saved(folder: FilePath, name: str, ids: pa.ChunkedArray | None = None) -> pa.Table:
    """One of the two tables, or its rows of these `ids`, journal included. A sweep may be writing."""
    path, journal = Path(folder, name), list(read_journal(Path(folder, JOURNAL_FILE)))
    table = _joined(_widened(_FILES[name][0], path), _merged(path, _all_keys(journal), journal))
    return table if ids is None else table.filter(pc.is_in(table["id"], ids))


def _merged(path: Path, keys: Keys, journal: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """A Parquet file's rows and then the journal's, whose ids are `keys`. Of each run, the last version."""
    distinct, from_end = np.unique(keys[::-1], return_index=True)
    is_last = np.zeros(len(keys), np.bool_)
    is_last[len(keys) - 1 - from_end] = True
    for table in _read_parquet(path):
        with naming_file(path, "sweep"):
            is_replaced = _is_among(_keys(table["id"].to_pylist()), distinct)
        yield table.filter(~is_replaced)
    for rows in journal:
        with naming_file(path.with_name(JOURNAL_FILE), "sweep"):
            _check_stamp(rows.schema)
        kept, is_last = is_last[: len(rows)], is_last[len(rows) :]
        yield _FILES[path.name][1](rows.filter(kept))


def _read_parquet(path: Path, columns: list[str] | None = None) -> Iterator[pa.Table]:
    if path.exists():
        with (
            naming_file(path, "sweep"),
            pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True) as file,
        ):
            for batch in file.iter_batches(_READ_ROWS, columns=columns, use_threads=False):
                yield pa.Table.from_batches([batch])


def _write_parquet(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    with (
        atomic_path(path) as draft,
        draft.open("wb") as file,
        pq.ParquetWriter(file, schema, compression="zstd", write_page_checksum=True) as writer,
    ):
        group: list[pa.Table] = []
        size = 0
        for table in tables:
            group.append(table)
            if (size := size + table.get_total_buffer_size()) > _GROUP_BYTES:
                writer.write_table(_joined(schema, group))
                group, size = [], 0
        if group:
            writer.write_table(_joined(schema, group))


def _joined(schema: pa.Schema, tables: Iterable[pa.Table]) -> pa.Table:
    return pa.concat_tables([schema.empty_table(), *tables], promote_options="permissive")


def _widened(schema: pa.Schema, path: Path) -> pa.Schema:
    """Today's columns, and any others that another release left in the file or the journal."""
    stored = _stored_schema(path) or schema
    first_rows = next(read_journal(path.with_name(JOURNAL_FILE)), None)
    waiting = schema if first_rows is None else _FILES[path.name][1](first_rows).schema
    with naming_file(path, "sweep"):
        return pa.unify_schemas([schema, stored, waiting])  # refuses a column whose type has changed


def _stored_schema(path: Path) -> pa.Schema | None:
    if not path.exists():
        return None
    with naming_file(path, "sweep"):
        _check_stamp(schema := pq.read_schema(path))
    return schema


def _check_stamp(schema: pa.Schema) -> None:
    if STAMP_KEY not in (schema.metadata or {}):
        raise InputError("this file was not written by a fastqa sweep; choose another folder")
    check_format(json.loads(schema.metadata[STAMP_KEY]), "sweep", VERSION)


def _keys(ids: list[str]) -> Keys:
    return np.frombuffer(bytes.fromhex("".join(ids)), np.uint64)


def _all_keys(tables: Iterable[pa.Table]) -> Keys:
    return np.concatenate([_keys([]), *(_keys(table["id"].to_pylist()) for table in tables)])


def _is_among(keys: Keys, ordered: Keys) -> NDArray[np.bool_]:
    return ordered.searchsorted(keys, "right") > ordered.searchsorted(keys)
