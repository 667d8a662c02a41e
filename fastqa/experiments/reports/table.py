"""The comparison as text."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from fastqa.experiments.reports.comparison import Summary

_TEXT_COLUMNS = ("env", "agent", "settings")


def format_table(summaries: Sequence[Summary]) -> str:
    """Aligned columns, without those that are empty throughout."""
    rows = [_cells(summary) for summary in summaries]
    columns = []
    for title in rows[0] if rows else ():
        if any(cells := [row[title] for row in rows]):
            width, align = max(map(len, [title, *cells])), "<" if title in _TEXT_COLUMNS else ">"
            columns.append([f"{cell:{align}{width}}" for cell in [title, *cells]])
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def settings_text(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value_text(value)}" for name, value in settings.items())


def value_text(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).lower()


def figure_text(value: float) -> str:
    return f"{round(value, 9) + 0:,.0f}" if abs(value) >= 1000 else f"{round(value, 9) + 0:.4g}"


def _cells(summary: Summary) -> dict[str, str]:
    value, success, steps = summary.value, summary.success, summary.steps_to_solve
    interval = [] if value is None or math.isnan(value.low) else [value.low, value.high]
    return {
        "env": summary.env,
        "agent": summary.variant,
        "settings": settings_text(summary.settings),
        "runs": f"{summary.runs:,}",
        "failed": f"{summary.failed:,}" if summary.failed else "",
        "value (IQM)": "" if value is None else figure_text(value.value),
        "95% interval": " to ".join(map(figure_text, interval)),
        "optimum": "" if summary.optimum is None else figure_text(summary.optimum),
        "solved": "" if success is None else f"{round(success.value * summary.runs):,}/{summary.runs:,}",
        "steps to solve": "" if steps is None else "not reached" if math.isinf(steps) else f"{steps:,.0f}",
    }
