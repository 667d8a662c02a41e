"""Sweeps, from the specification to the comparison table."""

from tempfile import mkdtemp
from typing import Any

from fastqa.experiments.reports.comparison import Summary, compare
from fastqa.experiments.reports.results import load_results
from fastqa.experiments.sweeping import Tally, sweep

from .harness import WallBenchmark

SHORT_RUNS = {"envs": ["office"], "agents": ["q"], "seeds": 300, "steps": 100, "curve_points": 1}
LONG_RUNS = {"envs": ["office", "gravity"], "agents": ["qa-plus"], "seeds": 2, "steps": 100_000}


class Threads(WallBenchmark):
    """Four qa-plus runs of 100,000 steps."""

    params, param_names = [1, 2], ("workers",)

    def prepare(self, _: int) -> None:
        sweep(LONG_RUNS | {"seeds": 1}, mkdtemp(dir=self.folder))

    def warm_up(self, *parameters: Any) -> None:
        """The one seed of `prepare` has done it."""

    def time_sweep(self, workers: int) -> Tally:
        return sweep(LONG_RUNS, mkdtemp(dir=self.folder), workers=workers, processes=False)


class Default(WallBenchmark):
    """100 qa-plus runs of 10,000 steps, on the workers that a sweep chooses by itself."""

    params, param_names = [1, 2], ("workers",)

    def prepare(self, _: int) -> None:
        self.spec = LONG_RUNS | {"seeds": 50, "steps": 10_000}

    def time_sweep(self, workers: int) -> Tally:
        return sweep(self.spec, mkdtemp(dir=self.folder), workers=workers)


class Overhead(WallBenchmark):
    """300 runs so short that the bookkeeping is most of them."""

    def prepare(self) -> None:
        self.finished = self.time_sweep().folder

    def time_sweep(self) -> Tally:
        return sweep(SHORT_RUNS, mkdtemp(dir=self.folder), workers=1)

    def time_resume(self) -> Tally:
        return sweep(SHORT_RUNS, self.finished, workers=1)

    def time_compare(self) -> list[Summary]:
        return compare(load_results(self.finished))
