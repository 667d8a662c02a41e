"""The five agents on the paper's four worlds, and the paths of `qa-plus`."""

import numpy as np

from fastqa.figures import learning_curves, panels, policy_path, share_legend
from plots.studio import WORLDS, Studio


def draw(studio: Studio) -> None:
    results = studio.results("catalogue")
    figure, axes = panels(len(WORLDS))
    for world, ax in zip(WORLDS, axes, strict=True):
        learning_curves(results, world, ax=ax)
    share_legend(figure)
    studio.save(figure, "worlds")

    figure, axes = panels(len(WORLDS), columns=len(WORLDS))
    figure.set_size_inches(9, 2.4)
    for world, ax in zip(WORLDS, axes, strict=True):
        runs = results.where(env=world, agent="qa-plus")
        median = int(np.argsort(runs.column("value"), kind="stable")[len(runs) // 2])
        policy_path(runs.environment(median), runs.rerun(median).policy, ax=ax)
    studio.save(figure, "paths")
