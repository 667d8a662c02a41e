"""Tells the user of a command why a first run is slow."""

from functools import cache

import click
from numba.core import event


class _Announcer(event.Listener):
    announced = False

    def on_start(self, event: event.Event) -> None:
        if not self.announced:
            self.announced = True
            click.echo("Compiling kernels; later runs load them from the cache.", err=True)

    def on_end(self, event: event.Event) -> None:
        pass


@cache
def announce_compilation() -> None:
    event.register("numba:compile", _Announcer())
