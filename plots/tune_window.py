"""Chooses `window`'s settings for each environment, and prints them as entries for `sweeps/catalogue.toml`.

The whole grid gets a few seeds, and its best configurations then get more. The catalogue uses other seeds.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from fastqa.experiments.reports.comparison import best_of_each, rank
from plots.studio import Studio, read_sweep

NAME = "window-tuning"
FINALISTS = 12
FINAL_SEEDS = {"first": 100, "count": 30}


def main(folder: Path) -> None:
    heats = Studio(folder / "heats").results(NAME)
    finalists = [
        {"agent": "window", "envs": env, **group.settings}
        for env in heats.envs
        for group in rank(heats, [group for group in heats.groups if group.env == env])[:FINALISTS]
    ]
    final = Studio(folder / "final").results(NAME, agents=finalists, seeds=FINAL_SEEDS, grid={})
    winners = {group.env: int(group.rows[0]) for group in best_of_each(final, final.groups)}
    for env, row in winners.items():
        settings = ", ".join(f"{name} = {final.runs[name][row]}" for name in read_sweep(NAME)["grid"])
        print(f'    {{ agent = "window", envs = "{env}", {settings} }},')


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
