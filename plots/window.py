"""How `window` depends on its memory and on λ: a slice of the grid on which it is tuned."""

from fastqa.figures import heat_map, panels
from plots.studio import Studio, read_sweep

ENVS = ["gravity", "thin-maze"]


def draw(studio: Studio) -> None:
    grid = read_sweep("window-tuning")["grid"] | {"alpha": 0.1, "epsilon": 0.3}
    results = studio.results("window-tuning", envs=ENVS, seeds=20, grid=grid)
    figure, axes = panels(len(ENVS))
    for env, ax in zip(ENVS, axes, strict=True):
        heat_map(results.where(env=env), "trace_decay", "window", ax=ax)
    studio.save(figure, "window")
