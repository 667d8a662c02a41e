"""Redraws the docs' figures and tables. To add one, write a module with `draw(studio)` and name it here."""

from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from plots.studio import Studio

SCRIPTS = (
    "leaderboard",
    "paths",
    "catalogue",
    "reliability",
    "ablation",
    "beliefs",
    "window",
    "method",
    "authors",
    "scaling",
)
_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("scripts", nargs=-1, type=click.Choice(SCRIPTS))
@click.option("--runs", type=_FOLDER, help="Keep the sweeps here, and reuse them. By default all run afresh.")
@click.option("--out", type=_FOLDER, help="Write here, and leave the committed figures and docs alone.")
def main(scripts: tuple[str, ...], runs: Path | None, out: Path | None) -> None:
    """Run the sweeps in plots/sweeps, and redraw everything or only what is named."""
    with TemporaryDirectory() as scratch:
        studio = Studio(runs or Path(scratch), out)
        for name in scripts or SCRIPTS:
            import_module(f"plots.{name}").draw(studio)


if __name__ == "__main__":
    main()
