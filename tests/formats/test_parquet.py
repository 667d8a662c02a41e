import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastqa.core.errors import InputError
from fastqa.formats.parquet import open_parquet, parquet_writer
from fastqa.formats.traces.files import read_traces

TABLE = pa.table({"id": ["a", "b", "c"], "value": [0.5, 1.5, None]}).replace_schema_metadata({"note": "7"})


def write(path):
    with parquet_writer(path, TABLE.schema) as writer:
        writer.write_table(TABLE)
    return path


def read(path):
    with open_parquet(path, "test") as file:
        return file.read()


def test_a_relative_path_may_hold_a_colon(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert read(write("sweep-12:30/a.parquet")).equals(TABLE, check_metadata=True)


def test_other_programs_read_and_rewrite_a_sealed_file(tmp_path):
    path = write(tmp_path / "a.parquet")
    assert list(pd.read_parquet(path)["id"]) == list(pl.read_parquet(path)["id"]) == ["a", "b", "c"]
    pq.write_table(pq.read_table(path)[:2], path)
    assert read(path) == TABLE[:2]


def test_a_flip_in_any_byte_is_refused_or_changes_nothing(tmp_path):
    path = write(tmp_path / "a.parquet")
    intact, opened = path.read_bytes(), 0
    for place, byte in enumerate(intact):
        path.write_bytes(intact[:place] + bytes([byte ^ 1 << place % 8]) + intact[place + 1 :])
        try:
            assert read(path).equals(TABLE, check_metadata=True)
            opened += 1
        except InputError as error:
            assert "a.parquet" in str(error)
    assert opened == len(b"fastqa-crc32")


@pytest.mark.parametrize("content", [b"", b"PAR1", b"a,b\n1,2\n3,4\n"])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "a.parquet").write_bytes(content)
    with pytest.raises(InputError, match="not a Parquet file"):
        read(tmp_path / "a.parquet")


@pytest.mark.parametrize("use_dictionary", [True, False])
def test_a_log_reads_the_same_however_its_text_is_stored(tmp_path, use_dictionary):
    rows = {
        "episode": ["z", "z", "a", "z", "a"],
        "action": [None, "push", None, "coin", "coin"],
        "observation": ["idle", "idle", "idle", "paid", "broken"],
    }
    pq.write_table(pa.table(rows), tmp_path / "log.parquet", row_group_size=2, use_dictionary=use_dictionary)
    expected = [["idle", ("push", "idle"), ("coin", "paid")], ["idle", ("coin", "broken")]]
    assert list(read_traces(tmp_path / "log.parquet")) == expected


def test_a_log_with_arrays_for_observations_is_refused_by_name(tmp_path):
    pq.write_table(pa.table({"episode": [1, 1], "obs": [[0.5], [1.5]]}), tmp_path / "log.parquet")
    with pytest.raises(InputError, match="'obs' must hold text or numbers"):
        read_traces(tmp_path / "log.parquet")
