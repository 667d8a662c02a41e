"""What every script is given: the results of the committed sweeps, and a place for its pictures."""

import sys
import time
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from fastqa.core.files import write_text
from fastqa.experiments.reports.markup import Cell, Table, as_markdown
from fastqa.experiments.sweeping import sweep
from fastqa.figures import save_figure
from fastqa.stats import Results

PLOTS = Path(__file__).parent
PAGES = [PLOTS.parent / page for page in ("README.md", "docs/results.md", "docs/method.md")]
DPI = 130


def read_sweep(name: str) -> dict[str, Any]:
    return tomllib.loads((PLOTS / "sweeps" / f"{name}.toml").read_text(encoding="utf-8"))


def markdown_lines(header: Sequence[str], rows: list[list[str]], n_text_columns: int = 1) -> list[str]:
    return as_markdown(Table("", header, [list(map(Cell, row)) for row in rows], n_text_columns)).splitlines()


class Studio:
    """Sweeps go in `runs`. With `out`, the checkout is left alone. A `draft` is tiny, for tests."""

    def __init__(self, runs: Path, out: Path | None = None, draft: bool = False) -> None:
        self.runs, self.out, self.draft = runs, out, draft

    def results(self, name: str, **changes: Any) -> Results:
        """Run `sweeps/NAME.toml`, or what is left of it, with some of its keys changed."""
        spec, started = read_sweep(name) | changes, time.monotonic()
        if self.draft:
            spec["envs"] = [env["name"] if isinstance(env, dict) else env for env in spec["envs"][:2]]
            agents = spec.get("agents", ["qa-plus"])
            spec["agents"] = [each for each in agents if isinstance(each, str) or "steps" not in each]
            spec |= {"seeds": 2, "steps": [500, 1000] if isinstance(spec.get("steps"), list) else 600}
        tally = sweep(spec, self.runs / name)
        if tally.failed:
            sys.exit(f"{tally.failed:,} runs of {name} failed: {tally.first_error}")
        if tally.ran:
            print(f"{name}: {tally.ran:,} runs in {time.monotonic() - started:.0f} s", file=sys.stderr)
        return tally.results()

    def save(self, figure: Figure, name: str) -> None:
        save_figure(figure, path := (self.out or PLOTS / "figures") / f"{name}.png", DPI)
        print(f"drew {path}", file=sys.stderr)

    def publish(self, name: str, lines: list[str]) -> None:
        """Print Markdown, and put it between the two comments with this name, in each page that has them."""
        print(text := "\n".join(lines), end="\n\n")
        for page in PAGES if self.out is None else ():
            if len(parts := page.read_text(encoding="utf-8").split(mark := f"<!-- {name} -->")) > 1:
                before, _, after = parts
                write_text(page, f"{before}{mark}\n\n{text}\n\n{mark}{after}")
