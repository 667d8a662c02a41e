"""The decorators that compile every kernel, and their cache.

Numba's own cache misses edits to a callee in another file. Here a kernel's cache folder is named after
its module's source and that of every project module it imports, directly or not.
"""

import hashlib
import os
import re
import threading
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.extending import register_jitable
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_PROJECT_IMPORT = re.compile(rb"^from fastqa\.([\w.]+) import", re.MULTILINE)
_config_lock = threading.Lock()


def inline(function: Function) -> Function:
    """A helper that is compiled into its callers. The rules of `kernel` hold for it too."""
    return cast(Function, register_jitable(_nrt=False, forceinline=True, error_model="numpy")(function))


def bind(compiled: Function, *examples: object) -> Function:
    """A kernel without its type dispatch, for calls at every step. Arguments must be typed as `examples`."""
    return cast(Function, cast(Any, compiled).compile(tuple(map(numba.typeof, examples))))


class _SharedCacheFile(IndexDataCacheFile):
    """Numba's own numbers its data files, so processes that save at once can overwrite each other's."""

    def save(self, key: Any, data: Any) -> None:
        name = self._data_name(uuid.uuid4().int >> 64)
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})


class _QuickCache(FunctionCache):
    """Numba's own sets up the whole compiler before it loads a kernel; loading needs only the runtime."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _SharedCacheFile

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Function) -> Function:
    """Compile a function that runs without the GIL and is cached on disk.

    It counts no references, so it must neither allocate nor return arrays.
    """
    folder = _cache_folder(Path(function.__code__.co_filename))
    with _config_lock:
        users_folder = numba.config.CACHE_DIR  # type: ignore[attr-defined]
        numba.config.CACHE_DIR = folder or users_folder  # type: ignore[attr-defined]
        try:
            compile_lazily: Any = numba.njit
            options = {"nogil": True, "no_cfunc_wrapper": True, "_nrt": False}
            compiled = compile_lazily(error_model="numpy", **options)(function)
            if folder is not None:
                compiled._cache = _QuickCache(function)
            return cast(Function, compiled)
        finally:
            numba.config.CACHE_DIR = users_folder  # type: ignore[attr-defined]


@cache
def _cache_folder(source: Path) -> str | None:
    """Where the kernels of one module are cached; None if nothing can be written there."""
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("fastqa"))
    folder = root / f"{source.stem}-{_fingerprint(source)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return str(folder) if os.access(folder, os.W_OK) else None


@cache
def _fingerprint(source: Path) -> str:
    text = source.read_bytes()
    digest = hashlib.sha256(text + os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    for module in _PROJECT_IMPORT.findall(text):
        digest.update(_fingerprint(_PACKAGE / f"{module.decode().replace('.', '/')}.py").encode())
    return digest.hexdigest()[:16]
