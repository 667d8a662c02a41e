"""`fastqa sweep`."""

import logging
import sys
import time
from contextlib import ExitStack

import click
from tqdm import tqdm

from fastqa.experiments.sweeping import Tally, sweep
from fastqa.experiments.sweeps.store import RUNS_FILE

_LOG_SECONDS = 30  # between progress lines when standard error is a file, as in a batch job


@click.command()
@click.argument("spec", metavar="SPEC.toml")
@click.option(
    "--out", metavar="DIR", required=True, help="Store the runs here; those already there are kept."
)
@click.option("--workers", metavar="N", type=int, help="The number of threads. [one a core]")
@click.option("--processes", is_flag=True, help="Use processes, not threads: faster for many short runs.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler instead.")
def command(spec: str, out: str, workers: int | None, processes: bool, scheduler: str | None) -> None:
    """Run every combination in SPEC.toml. Run it again to resume, or after widening the file."""
    logging.getLogger("distributed.client").disabled = True  # it logs tracebacks for what we report in a line
    started, bar = time.monotonic(), None

    def show(tally: Tally) -> None:
        nonlocal bar
        if bar is None:
            is_live = sys.stderr.isatty()
            pace = {} if is_live else {"delay": _LOG_SECONDS, "mininterval": _LOG_SECONDS}
            bar = stack.enter_context(
                tqdm(
                    total=tally.total, initial=tally.resumed, unit=" runs", smoothing=0.05, miniters=0, **pace
                )
            )
        if tally.failed:
            bar.set_postfix_str(f"{tally.failed:,} failed", refresh=False)
        bar.update(tally.resumed + tally.ran - bar.n)

    with ExitStack() as stack:
        tally = sweep(spec, out, workers=workers, processes=processes, scheduler=scheduler, progress=show)
    click.echo(
        f"{tally.total:,} runs in {tally.folder / RUNS_FILE}: {tally.ran:,} new, "
        f"{tally.resumed:,} already there, {time.monotonic() - started:.1f} s"
    )
    if tally.shared:
        click.echo(
            f"{tally.shared:,} more are the same runs under another name, and are stored under the first"
        )
    if tally.failed:
        raise click.ClickException(
            f"{tally.failed:,} of the runs failed (see the column error): {tally.first_error}"
        )
