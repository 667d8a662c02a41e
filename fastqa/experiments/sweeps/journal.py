"""An append-only file of tables. A record that a crash or a full disk cut short counts as never written."""

import os
import struct
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

_HEADER = struct.Struct("<QI")  # the length and CRC of the Arrow stream that follows
_SYNC_SECONDS = 1.0


class Journal:
    """The writing end, for whoever holds the folder's lock."""

    def __init__(self, path: Path) -> None:
        self._path, self._synced = path, time.monotonic()
        self._end = 0
        if path.exists():
            with path.open("rb") as file:
                self._end = sum(_HEADER.size + len(record) for record in _records(file))

    def append(self, table: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as writer:
            writer.write_table(table)
        record = sink.getvalue().to_pybytes()
        with self._path.open("ab") as file:
            file.truncate(self._end)
            file.write(_HEADER.pack(len(record), zlib.crc32(record)) + record)
            file.flush()
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(file.fileno())
                self._synced = time.monotonic()
        self._end += _HEADER.size + len(record)

    def clear(self) -> None:
        self._end = 0
        self._path.unlink(missing_ok=True)


def read_journal(path: Path) -> Iterator[pa.Table]:
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return
    with file:
        for record in _records(file):
            yield pa.ipc.open_stream(record).read_all()


def _records(file: BinaryIO) -> Iterator[bytes]:
    size = os.fstat(file.fileno()).st_size
    while len(header := file.read(_HEADER.size)) == _HEADER.size:
        length, checksum = _HEADER.unpack(header)
        if not 0 < length <= size - file.tell() or zlib.crc32(record := file.read(length)) != checksum:
            return
        yield record
