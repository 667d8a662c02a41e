"""Where Numba caches the kernels.

Left alone, Numba's cache misses edits to a callee in another file, and processes that save different
signatures at once can overwrite each other's code. Here each signature of a kernel has a folder of its own,
named after all that its code depends on. Whatever is saved in one folder is the same, so no lock is needed.
"""

import gc
import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from tempfile import TemporaryDirectory
from types import FunctionType
from typing import Any

import numba
from llvmlite import binding
from numba.core.compiler_lock import global_compiler_lock
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\((?:#.*|[^#)])*\)|.*)", re.MULTILINE)
_DEFINITION = re.compile(r"^(?:def|class) .*\n(?:[ )].*\n|\n)*", re.MULTILINE)
_CODE_SETTINGS = ("BOUNDSCHECK", "CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "OPT")
_config: Any = numba.config


class _UnreadableCacheError(Exception):
    pass


def cache_on_disk(compiled: Any) -> None:
    """Like `cache=True`, but a damaged or unwritable cache costs only the time to compile."""
    function, compile_plainly = compiled.py_func, compiled.compile
    identity = _identity((function, bool(compiled.targetoptions["fastmath"])))
    # Before it reads the cache, Numba would import all its library of functions, which only compiling needs.
    compiled.targetctx = compiled.targetctx.subtarget(refresh=lambda: None)

    def compile_in(folder: Path, signature: Any) -> Any:
        _enable_caching(compiled, folder)
        misses, known = compiled.stats.cache_misses.total(), len(compiled.signatures)
        try:
            return compile_plainly(signature)
        except Exception as error:
            if len(compiled.signatures) > known:  # only saving failed
                return compile_plainly(signature)
            if compiled.stats.cache_misses.total() == misses:
                raise _UnreadableCacheError(folder) from error
            raise

    def compile_signature(signature: Any) -> Any:
        root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("fastqa"))
        folder = root / f"{function.__name__}-{_digest(identity, _target(), str(signature))}"
        with global_compiler_lock, _without_garbage_collection():
            try:
                return compile_in(folder, signature)
            except _UnreadableCacheError:
                shutil.rmtree(folder, ignore_errors=True)
            with suppress(_UnreadableCacheError):
                return compile_in(folder, signature)
            with TemporaryDirectory() as scratch:
                return compile_in(Path(scratch), signature)

    compiled.compile = compile_signature


class Locator:
    """A cache locator, as Numba's setting CACHE_LOCATOR_CLASSES takes them, for the folder in CACHE_DIR."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    @classmethod
    def from_function(cls, function: Any, source: str) -> "Locator":
        return cls(_config.CACHE_DIR)

    def ensure_cache_path(self) -> None:
        Path(self.folder).mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return self.folder

    def get_source_stamp(self) -> int:
        return 0  # the folder's name says it all

    def get_disambiguator(self) -> str:
        return "0"


def _enable_caching(compiled: Any, folder: Path) -> None:
    users = _config.CACHE_DIR, _config.CACHE_LOCATOR_CLASSES
    _config.CACHE_DIR, _config.CACHE_LOCATOR_CLASSES = str(folder), f"{__name__}.Locator"
    try:
        compiled.enable_caching()
    finally:
        _config.CACHE_DIR, _config.CACHE_LOCATOR_CLASSES = users


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """It would take a tenth of the compiler's time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:20]


@cache
def _target() -> str:
    """The compiler, its settings and the processor: the machines of a cluster may share one cache."""
    features = ""
    with suppress(RuntimeError):  # LLVM cannot tell on some platforms
        features = binding.get_host_cpu_features().flatten()
    settings = [repr(getattr(_config, name)) for name in _CODE_SETTINGS]
    return _digest(numba.__version__, binding.get_host_cpu_name(), features, *settings)


def _identity(value: Any) -> str:
    """A function's name and sources, and those of the helpers and constants that it closes over."""
    if isinstance(value, tuple):
        return _digest(*map(_identity, value))
    if not isinstance(value, FunctionType):
        return repr(value)
    sources = _fingerprint(Path(value.__code__.co_filename))
    enclosed = tuple(cell.cell_contents for cell in value.__closure__ or ())
    return _digest(value.__module__, value.__qualname__, sources, _identity(enclosed))


@cache
def _fingerprint(source: Path) -> str:
    """A digest of a module and of every project module that can give it a global, directly or not."""
    reached, waiting = {source}, list(_imported_files(source, _text(source)))
    while waiting:
        if (path := waiting.pop()) not in reached:
            reached.add(path)
            waiting += _top_level_imports(path)
    return _digest(*sorted(map(_text, reached)))


@cache
def _text(source: Path) -> str:
    return source.read_text(encoding="utf-8")


@cache
def _top_level_imports(source: Path) -> list[Path]:
    return list(_imported_files(source, _DEFINITION.sub("", _text(source))))


def _imported_files(source: Path, text: str) -> Iterator[Path]:
    """The project's files that the import statements in `text` name, in any spelling."""
    for origin, listed in _IMPORT.findall(text):
        if origin.startswith(".") and source.is_relative_to(_PACKAGE):
            origin = resolve_name(origin, ".".join(source.relative_to(_PACKAGE.parent).parts[:-1]))
        names = re.findall(r"[\w.]+", listed)
        for module in [origin, *(f"{origin}.{name}" for name in names)] if origin else names:
            if module in _project_files():
                yield _project_files()[module]


@cache
def _project_files() -> dict[str, Path]:
    """By module. For `fastqa` itself it is the stub, which says where the public names come from."""
    paths, depth = _PACKAGE.rglob("*.py"), len(_PACKAGE.parts) - 1
    files = {
        ".".join(path.parts[depth:]).removesuffix(".py").removesuffix(".__init__"): path for path in paths
    }
    return files | {"fastqa": _PACKAGE / "__init__.pyi"}
