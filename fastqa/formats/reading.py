"""What the readers of hand-written files share: errors that name their place, and versioned TOML."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastqa.core.errors import InputError, file_error
from fastqa.core.files import FilePath


@contextmanager
def located(path: FilePath, line: int | None = None, where: str = "") -> Iterator[None]:
    """Whatever the block finds wrong names this place."""
    try:
        yield
    except InputError as error:
        raise file_error(path, f"{where}: {error}" if where else str(error), line) from error


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}") from error
