"""`fastqa train`."""

from typing import Any

import click

from fastqa.agents.settings import AGENT_SETTINGS, DEFAULT_AGENT
from fastqa.cli.env_options import env_options
from fastqa.cli.progress import progress_bar
from fastqa.cli.setting_options import given_settings, setting_options
from fastqa.cli.summary import print_summary
from fastqa.core.pomdp import Pomdp
from fastqa.experiments.run import check_free
from fastqa.experiments.training import DEFAULT_STEPS, train


@click.command()
@click.option("--agent", default=DEFAULT_AGENT, show_default=True, help=f"{', '.join(AGENT_SETTINGS)}.")
@click.option(
    "--steps", metavar="N", help=f"The budget for all interaction. [qa: none, others: {DEFAULT_STEPS}]"
)
@click.option("--episodes", metavar="N", help="The budget, in episodes instead.")
@click.option("--seed", metavar="S", help="The source of all the run's randomness. [0]")
@click.option("--out", metavar="DIR", help="Save the run here.")
@click.option("--overwrite", is_flag=True, help="Replace a run that is already in DIR.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--curve-points", metavar="N", help="How often the policy is scored exactly.")
@env_options
@setting_options
def command(env: Pomdp, agent: str, out: str | None, overwrite: bool, as_json: bool, **options: Any) -> None:
    """Train an agent on ENV, a built-in name or a file, and score its policy exactly."""
    if out is not None:
        check_free(out, overwrite)
    with progress_bar("training") as progress:
        run = train(env, agent, progress=progress, **given_settings(options))
    if out is not None:
        run.save(out, overwrite)
    print_summary(run.summary(), as_json)
