"""Whatever stops a sweep, no saved run is lost or doubled, and the next start completes it."""

import json
import os
import random
import shutil
import signal
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastqa import InputError, sweep
from fastqa.experiments.sweeps import store
from fastqa.stats import load_results
from tests.experiments.sweep_helpers import LONG, saved_ids, start_sweep, stored, wait_until, write_spec

SMALL = {"envs": ["office"], "agents": ["q"], "seeds": 12, "steps": 500, "curve_points": 3}
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return sweep(SMALL, tmp_path_factory.mktemp("small")).folder


@pytest.fixture
def unfolded(tmp_path, monkeypatch):
    """A folder with 4 runs in its Parquet files, and 8 only in the journal."""
    sweep(SMALL | {"seeds": 4}, tmp_path / "unfolded")
    with monkeypatch.context() as patch:
        patch.setattr(store.Store, "fold", lambda self: None)
        patch.setattr(store.Store, "fold_if_due", lambda self: None)
        return sweep(SMALL, tmp_path / "unfolded", workers=1).folder


@posix
def test_ctrl_c_and_kill_lose_nothing(tmp_path):
    spec, out = write_spec(tmp_path / "spec.toml", LONG), tmp_path / "out"
    expected, saved = stored(sweep(LONG, tmp_path / "whole").folder), set()
    for stop, options in [(signal.SIGKILL, []), (signal.SIGINT, []), (signal.SIGKILL, ["--processes"])]:
        process = start_sweep(spec, out, "--workers", "1", *options)
        try:
            wait_until(lambda before=saved: len(saved_ids(out)) > len(before))
            saved = set(saved_ids(out))
            process.send_signal(stop)
            _, errors = process.communicate(timeout=60)  # the pipes close once the workers are gone too
        finally:
            process.kill()
        ids = saved_ids(out)
        assert len(ids) == len(set(ids))
        assert saved <= set(ids)
        saved = set(ids)
        if stop == signal.SIGINT:
            assert (process.returncode, errors.strip()) == (130, "fastqa: interrupted")
            assert len(stored(out)[0]) == len(saved)
    assert 0 < sweep(LONG, out).ran == LONG["seeds"] - len(saved)
    assert stored(out) == expected


@pytest.mark.parametrize("processes", [False, True])
def test_an_interrupt_abandons_runs_under_way(tmp_path, processes):
    calls = []

    def interrupt(tally):
        calls.append(tally)
        if len(calls) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(SMALL | {"steps": 10**13}, tmp_path, workers=1, processes=processes, progress=interrupt)
    assert not saved_ids(tmp_path)


def test_a_journal_cut_anywhere_keeps_its_whole_records(small, unfolded, tmp_path):
    whole, counts = (unfolded / ".journal").read_bytes(), []
    for length in [0, 5, 12, *range(100, len(whole), len(whole) // 12), len(whole) - 1, len(whole)]:
        folder = shutil.copytree(unfolded, tmp_path / str(length))
        (folder / ".journal").write_bytes(whole[:length] + bytes(length % 3 * 20))
        counts.append(len(load_results(folder)))
        assert sweep(SMALL, folder).ran == 12 - counts[-1]
        assert stored(folder) == stored(small)
    assert counts == sorted(counts)
    assert (counts[0], counts[-1]) == (4, 12)


@pytest.mark.parametrize("n_written", [0, 1, 2])
def test_a_crash_between_the_steps_of_a_fold(small, unfolded, n_written):
    for name in ["curves.parquet", "runs.parquet"][:n_written]:
        shutil.copy(small / name, unfolded / name)
    (draft := unfolded / f".{'a' * 32}.draft").write_text("half a file")
    results = load_results(unfolded)
    assert (len(results), len(results.curves)) == tuple(map(len, stored(small)))
    assert sweep(SMALL, unfolded).ran == 0
    assert stored(unfolded) == stored(small)
    assert not draft.exists()


def test_folding_during_the_sweep_changes_nothing(small, tmp_path, monkeypatch):
    monkeypatch.setattr(store.Store, "fold_if_due", store.Store.fold)
    monkeypatch.setattr(store, "_GROUP_BYTES", 1)
    monkeypatch.setattr(store, "_READ_ROWS", 2)
    sweep(SMALL, tmp_path, workers=1)
    assert stored(tmp_path) == stored(small)


@posix
def test_a_full_disk(tmp_path):
    import resource

    many = SMALL | {"seeds": 400}
    spec, out = write_spec(tmp_path / "spec.toml", many), tmp_path / "out"
    expected = stored(sweep(many, tmp_path / "whole").folder)
    limit = (60_000, 60_000)
    process = start_sweep(spec, out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    (line,) = process.communicate(timeout=120)[1].splitlines()
    assert process.returncode == 1
    assert line.startswith(f"fastqa: cannot write to {out}: File too large")
    assert 0 < (n_saved := len(saved_ids(out))) < 400
    assert sweep(many, out).ran == 400 - n_saved
    assert stored(out) == expected


def test_a_disk_that_fills_while_folding(small, unfolded, monkeypatch):
    def full(*_):
        raise OSError(28, os.strerror(28))

    with monkeypatch.context() as patch:
        patch.setattr(pq.ParquetWriter, "write_table", full)
        with pytest.raises(OSError, match="No space left"):
            sweep(SMALL, unfolded)
    assert sweep(SMALL, unfolded).ran == 0
    assert stored(unfolded) == stored(small)


def test_a_second_sweep_on_the_folder_is_refused(tmp_path):
    spec = write_spec(tmp_path / "spec.toml", SMALL)
    with store.open_store(tmp_path):
        process = start_sweep(spec, tmp_path)
        errors = process.communicate(timeout=120)[1]
        assert (process.returncode, errors) == (
            1,
            f"fastqa: {tmp_path}: another sweep is running in this folder\n",
        )
        with pytest.raises(InputError, match="another sweep"):
            sweep(SMALL, tmp_path)
    assert sweep(SMALL, tmp_path).ran == 12


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({}, "not written by a fastqa sweep"),
        ({"fastqa": json.dumps({"format": "fastqa-sweep", "version": 2})}, "newer"),
    ],
)
def test_another_file_is_never_replaced(tmp_path, metadata, message):
    pq.write_table(pa.table({"id": ["mine"]}, metadata=metadata), tmp_path / "runs.parquet")
    with pytest.raises(InputError, match=message):
        sweep(SMALL, tmp_path)
    assert pq.read_table(tmp_path / "runs.parquet").to_pylist() == [{"id": "mine"}]


def test_columns_of_another_release_are_kept(tmp_path):
    path = sweep(SMALL | {"seeds": 2}, tmp_path).folder / "runs.parquet"
    pq.write_table(pq.read_table(path).drop_columns("alpha").append_column("retired", [[7, 7]]), path)
    sweep(SMALL | {"seeds": 3}, tmp_path)
    assert load_results(tmp_path).runs.select(["alpha", "retired"]).to_pydict() == {
        "alpha": [None, None, 0.1],
        "retired": [7, 7, None],
    }


@pytest.mark.parametrize("name", ["runs.parquet", "curves.parquet", ".journal"])
def test_damaged_files_are_read_or_refused(unfolded, name, cli):
    rng, whole, statuses = random.Random(0), (unfolded / name).read_bytes(), []
    for _ in range(40):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
        (unfolded / name).write_bytes(damaged)
        finished = cli("report", unfolded, "--no-figures")
        assert finished.status == 0 or name in finished.error
        statuses.append(finished.status)
    assert any(statuses) == (name != ".journal")
