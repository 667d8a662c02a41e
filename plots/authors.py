"""`qa` with its authors' settings, on their four worlds."""

import numpy as np

from plots.studio import Studio, markdown_lines


def draw(studio: Studio) -> None:
    results = studio.results("authors")
    worlds = [results.where(env=world) for world in results.envs]
    sure = [f"{np.sum(runs.column('goal_probability') >= 0.99)} of {len(runs)}" for runs in worlds]
    steps = [f"{round(np.median(runs.column('steps')), -3):,.0f}" for runs in worlds]
    rows = [["runs that end with a goal probability of 0.99 or more", *sure], ["median steps", *steps]]
    studio.publish("authors", markdown_lines(("", *results.envs), rows))
