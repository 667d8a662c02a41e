"""The cache is tested on a copy of the package, in fresh processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastqa

PROBE = """
from fastqa.models.probe import probe
print(probe(), sum(probe.stats.cache_misses.values()))
"""


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "fastqa"
    shutil.copytree(Path(fastqa.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "core/deep.py").write_text(
        "from fastqa.core.kernel import inline\n@inline\ndef deep():\n    return 1\n"
    )
    (copy / "core/middle.py").write_text(
        "from fastqa.core.deep import deep\nfrom fastqa.core.kernel import inline\n"
        "@inline\ndef middle():\n    return deep()\n"
    )
    (copy / "models/probe.py").write_text(
        "from fastqa.core.kernel import kernel\nfrom fastqa.core.middle import middle\n"
        "@kernel\ndef probe():\n    return middle()\n"
    )
    return copy


def value_and_compilations(package, cache):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(package.parent)}
    command = [sys.executable, "-B", "-c", PROBE]
    printed = subprocess.check_output(command, env=environment, cwd=package.parent, text=True)
    return tuple(map(int, printed.split()))


def test_second_process_loads_the_cache_until_a_helper_is_edited(package, tmp_path):
    assert value_and_compilations(package, tmp_path / "cache") == (1, 1)
    assert value_and_compilations(package, tmp_path / "cache") == (1, 0)
    helper = package / "core/deep.py"
    helper.write_text(helper.read_text().replace("return 1", "return 2"))
    assert value_and_compilations(package, tmp_path / "cache") == (2, 1)


def test_kernels_run_where_nothing_can_be_cached(package, tmp_path):
    (tmp_path / "file").touch()
    assert value_and_compilations(package, tmp_path / "file" / "cache") == (1, 1)
    assert not list(package.rglob("*.nbi"))
