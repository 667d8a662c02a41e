"""The table of all five agents on the whole catalogue."""

import math
from collections.abc import Callable

from fastqa.agents.settings import AGENT_SETTINGS
from fastqa.experiments.reports.comparison import Summary
from fastqa.experiments.reports.table import figure_text
from fastqa.stats import compare
from plots.studio import Studio, read_sweep


def draw(studio: Studio) -> None:
    summaries = {(each.env, each.variant): each for each in compare(studio.results("catalogue"))}
    envs = read_sweep("catalogue")["envs"]

    def table(cell: Callable[[Summary], str]) -> list[str]:
        rows = [["environment", "optimum", *AGENT_SETTINGS], ["---", *["---:"] * (1 + len(AGENT_SETTINGS))]]
        for env in envs:
            optimum = summaries[env, "q"].optimum
            cells = [cell(summaries[env, agent]) for agent in AGENT_SETTINGS]
            rows.append([env, "" if optimum is None else figure_text(optimum), *cells])
        return [f"| {' | '.join(row)} |" for row in rows]

    studio.publish("values", table(_value))
    studio.publish("successes", table(_success))


def _value(summary: Summary) -> str:
    assert summary.value is not None
    centre, low, high = (f"{round(x, 1 if abs(x) >= 10 else 2) + 0:g}" for x in summary.value)
    return centre if low == high else f"{centre} ({low} to {high})"


def _success(summary: Summary) -> str:
    if summary.success is None or summary.steps_to_solve is None:
        return ""
    steps = "" if math.isinf(summary.steps_to_solve) else f" ({summary.steps_to_solve / 1000:.0f}k)"
    return f"{summary.success.value * summary.runs:.0f}{steps}"
