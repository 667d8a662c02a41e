"""The cache is tested on a copy of the package, in fresh processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.errors import TypingError

import fastqa
from fastqa.core import kernel_cache
from fastqa.core.kernel import inline, kernel

MODULES = {
    "deep": "from fastqa.core.kernel import inline\n@inline\ndef deep():\n    return 1\n",
    "middle": "from .kernel import inline\nfrom . import deep\n"
    "@inline\ndef middle():\n    return deep.deep()\n",
    "probe": "from fastqa.core.kernel import kernel\nfrom fastqa.core.middle import middle\n"
    "@kernel\ndef probe(x):\n    return x + middle()\n",
}
PROBE = "from fastqa.core.probe import probe\nprint(probe({}), probe.stats.cache_misses.total())"


@pytest.fixture
def package(tmp_path):
    copy = tmp_path / "fastqa"
    shutil.copytree(Path(fastqa.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in MODULES.items():
        (copy / f"core/{name}.py").write_text(text)
    return copy


def start(package, program, **variables):
    root = package.parent
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(root / "cache"), "PYTHONPATH": str(root), **variables}
    command = [sys.executable, "-B", "-W", "error", "-c", program]
    return subprocess.Popen(command, env=environment, cwd=root, text=True, stdout=subprocess.PIPE)


def printed(process):
    out = process.communicate(timeout=300)[0]
    assert process.returncode == 0
    return tuple(map(float, out.split()))


def value_and_compilations(package, **variables):
    return printed(start(package, PROBE.format(0), **variables))


def test_second_process_loads_the_cache_until_a_helper_is_edited(package):
    own_locator = {"NUMBA_CACHE_LOCATOR_CLASSES": "InTreeCacheLocator"}  # which would miss the edit
    assert value_and_compilations(package, **own_locator) == (1, 1)
    assert value_and_compilations(package) == (1, 0)
    (package / "core/deep.py").write_text(MODULES["deep"].replace("return 1", "return 2"))
    assert value_and_compilations(package, **own_locator) == (2, 1)
    assert not list(package.rglob("*.nbi"))


def test_a_cached_kernel_loads_without_the_compilers_library(package):
    program = PROBE.format(0) + "\nimport sys\nprint(int('numba.np.linalg' in sys.modules))"
    assert printed(start(package, program)) == (1, 1, 1)
    assert printed(start(package, program)) == (1, 0, 0)


def test_simultaneous_first_compilations_keep_both_signatures(package):
    processes = [start(package, PROBE.format(argument)) for argument in (1, 0.5)]
    assert [printed(process) for process in processes] == [(2, 1), (1.5, 1)]
    both = PROBE.format("1), probe(0.5")
    assert printed(start(package, both)) == (2, 1.5, 0)


def test_kernels_run_in_the_interpreter(package):
    program = (
        "import fastqa\nrun = fastqa.load_run({!r})\n"
        "print(run.policy.reset(0) >= 0 and 1, len(fastqa.sample(run.env, episodes=3)))"
    ).format(str(Path(__file__).parents[1] / "stored/v1/run"))
    assert printed(start(package, program, NUMBA_DISABLE_JIT="1")) == (1, 3)


def test_training_and_reading_run_in_the_interpreter(package):
    shutil.copytree(Path(fastqa.__file__).parents[1] / "envs", package.parent / "envs")
    program = (
        "import fastqa\nrun = fastqa.train('office', steps=600)\n"
        "fastqa.write_traces([['a', ('b', 'c')]], 'log.txt')\n"
        "print(run.steps, fastqa.learn(fastqa.read_traces('log.txt'), eps=0.05).n_states)"
    )
    assert printed(start(package, program, NUMBA_DISABLE_JIT="1")) == (600, 2)


def increment(x):
    return x + 1


def compilations():
    """What a new process would have to compile."""
    compiled = kernel(increment)
    assert compiled(1) == 2
    return compiled.stats.cache_misses.total()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_an_emptied_or_cut_cache_file_heals(cache, suffix, kept):
    assert compilations() == 1
    (file,) = cache.rglob(f"*.{suffix}")
    os.truncate(file, int(kept * file.stat().st_size))
    assert [compilations(), compilations()] == [1, 0]


def test_kernels_run_where_nothing_can_be_cached(cache):
    cache.touch()
    assert compilations() == 1


def test_kernels_run_on_a_full_disk(cache, full_disk):
    with full_disk():
        assert compilations() == 1
    assert [compilations(), compilations()] == [1, 0]


def test_an_error_in_a_kernel_is_not_taken_for_damage(cache):
    with pytest.raises(TypingError):
        kernel(increment)(None)


@inline
def one():
    return 1


@inline
def two():
    return 2


def test_a_kernel_is_cached_for_each_helper_that_it_closes_over(cache):
    def calling(helper):
        return kernel(lambda: helper())

    kernels = [calling(helper) for helper in (one, two, one)]
    assert [(call(), call.stats.cache_misses.total()) for call in kernels] == [(1, 1), (2, 1), (1, 0)]
    assert len(list(cache.iterdir())) == 2


def total(values):
    result = 0.0
    for index in range(len(values)):
        result += values[index]
    return result


def test_fastmath_allows_reordering_and_nothing_unsafe(cache):
    for fastmath in (False, True):
        compiled = kernel(fastmath=fastmath)(total)
        assert compiled(np.array([1.0, -np.inf] * 20)) == -np.inf
        assert not compiled.stats.cache_hits
        code = compiled.inspect_llvm(compiled.signatures[0])
        assert ("fadd reassoc contract" in code) == fastmath


@pytest.mark.parametrize(
    "statement",
    [
        "import fastqa.core.hashing",
        "import os, fastqa.core.hashing as table",
        "from fastqa.core import hashing",
        "from fastqa.core import (\n    errors,  # (a comment)\n    hashing,\n)",
        "from fastqa.core.hashing import look_up",
        "from ..core.hashing import look_up",
        "from ..core import hashing",
        "try:\n    from fastqa.core.hashing import look_up\nexcept ImportError:\n    pass",
        "def late():\n    from fastqa.core.hashing import look_up",
        "from fastqa import Policy",
    ],
)
def test_every_spelling_of_an_import_is_followed(statement, monkeypatch):
    home, read = Path(fastqa.__file__).parent, kernel_cache._text

    def fingerprint(helper):
        texts = {home / "models/probe.py": statement, home / "core/hashing.py": helper}
        monkeypatch.setattr(kernel_cache, "_text", lambda path: texts.get(path) or read(path))
        return kernel_cache._fingerprint.__wrapped__(home / "models/probe.py")

    kernel_cache._top_level_imports(home / "core/hashing.py")  # remembered from its true text
    assert fingerprint("A = 1") == fingerprint("A = 1") != fingerprint("A = 2")


def test_a_helper_is_compiled_once_for_all_callers_and_constants(cache):
    @inline
    def double(x):
        return 2 * x

    @inline
    def through_helper(x):
        return double(x) + double(1)

    assert kernel(lambda x: through_helper(x) + double(x) + double(2))(5) == 26
    assert len(double.compiled.signatures) == 1
    assert double("a") == "aa"
