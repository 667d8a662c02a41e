"""A progress bar on standard error, for work that takes long enough to need one."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_PATIENCE = 0.5  # seconds; quicker work does not even import tqdm


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the share that is done."""
    started, bar = time.monotonic(), None

    def show(share: float) -> None:
        nonlocal bar
        if bar is None and time.monotonic() - started > _PATIENCE:
            from tqdm import tqdm

            layout = "{l_bar}{bar}| {remaining} left"
            bar = stack.enter_context(
                tqdm(None, title, 1.0, False, initial=share, bar_format=layout, disable=None)
            )
        if bar is not None:
            bar.update(share - bar.n)

    with ExitStack() as stack:
        yield show
