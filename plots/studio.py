"""What every script is given: the results of the committed sweeps, and a place for its pictures."""

import sys
import time
import tomllib
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from fastqa.core.files import write_text
from fastqa.experiments.sweeping import sweep
from fastqa.figures import save_figure
from fastqa.stats import Results, load_results

PLOTS = Path(__file__).parent
RESULTS_PAGE = PLOTS.parent / "docs" / "results.md"
WORLDS = ("office", "confusing-office", "gravity", "thin-maze")
DPI = 110


def read_sweep(name: str) -> dict[str, Any]:
    return tomllib.loads((PLOTS / "sweeps" / f"{name}.toml").read_text(encoding="utf-8"))


class Studio:
    """Sweeps go in `runs`. With `out`, the checkout is left alone. A `draft` is tiny, for tests."""

    def __init__(self, runs: Path, out: Path | None = None, draft: bool = False) -> None:
        self.runs, self.out, self.draft = runs, out, draft

    def results(self, name: str, **changes: Any) -> Results:
        """Run `sweeps/NAME.toml`, or what is left of it, with some of its keys changed."""
        spec, started = read_sweep(name) | changes, time.monotonic()
        if self.draft:
            spec["envs"] = [env["name"] if isinstance(env, dict) else env for env in spec["envs"]]
            spec |= {"seeds": 2, "steps": [1000, 2000] if isinstance(spec["steps"], list) else 600}
        tally = sweep(spec, self.runs / name, processes=not self.draft)
        if tally.failed:
            sys.exit(f"{tally.failed:,} runs of {name} failed: {tally.first_error}")
        if tally.ran:
            print(f"{name}: {tally.ran:,} runs in {time.monotonic() - started:.0f} s", file=sys.stderr)
        return load_results(tally.folder)

    def save(self, figure: Figure, name: str) -> None:
        save_figure(figure, path := (self.out or PLOTS / "figures") / f"{name}.png", DPI)
        print(f"drew {path}", file=sys.stderr)

    def publish(self, name: str, lines: list[str]) -> None:
        """Print Markdown, and put it between the two comments with this name in `docs/results.md`."""
        print(text := "\n".join(lines), end="\n\n")
        if self.out is None:
            before, _, after = RESULTS_PAGE.read_text(encoding="utf-8").split(mark := f"<!-- {name} -->")
            write_text(RESULTS_PAGE, f"{before}{mark}\n\n{text}\n\n{mark}{after}")
