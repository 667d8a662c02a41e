"""`fastqa train`."""

from typing import Any

import click

from fastqa.agents.registry import BUILT_IN, DEFAULT_AGENT
from fastqa.cli.env_options import env_options
from fastqa.cli.progress import progress_bar
from fastqa.cli.setting_options import AgentCommand, typed_value
from fastqa.cli.summary import print_summary
from fastqa.core.errors import check_integer
from fastqa.core.file_groups import check_group
from fastqa.experiments.run import FILES
from fastqa.experiments.training import (
    DEFAULT_CURVE_POINTS,
    DEFAULT_STEPS,
    make_plan,
    prepare_kernels,
    run_plan,
)


@click.command(cls=AgentCommand)
@click.option(
    "--agent",
    default=DEFAULT_AGENT,
    show_default=True,
    help=f"{', '.join(BUILT_IN)}, or your own module:Name.",
)
@click.option(
    "--steps", metavar="N", help=f"The budget for all interaction. [qa: none, others: {DEFAULT_STEPS}]"
)
@click.option("--episodes", metavar="N", help="The budget, in episodes instead.")
@click.option("--seed", metavar="S", default="0", help="The source of all the run's randomness. [0]")
@click.option("--out", metavar="DIR", help="Save the run here.")
@click.option("--overwrite", is_flag=True, help="Replace a run that is already in DIR.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option(
    "--curve-points",
    metavar="N",
    default=str(DEFAULT_CURVE_POINTS),
    help=f"How often the policy is scored. [{DEFAULT_CURVE_POINTS}]",
)
@click.option("--score-episodes", metavar="N", help="The episodes for a final score that is sampled.")
@env_options
def command(
    env: Any,
    agent: str,
    out: str | None,
    overwrite: bool,
    as_json: bool,
    settings: Any,
    **numbers: str | None,
) -> None:
    """Train an agent on ENV, and score its policy.

    ENV is a built-in name, a file, a Gymnasium id or module:factory. The agent's settings are options too.
    """
    if out is not None:
        check_group(out, FILES, overwrite)
    given = {name: typed_value(text) for name, text in numbers.items()}
    seed = check_integer("seed", given.pop("seed"))
    plan = make_plan(env, agent, given=settings, **given)
    prepare_kernels(plan)
    with progress_bar("training") as progress:
        run = run_plan(env, plan, seed, progress=progress)
    try:
        if out is not None:
            run.save(out, overwrite)
    finally:
        print_summary(run.summary(), as_json)
