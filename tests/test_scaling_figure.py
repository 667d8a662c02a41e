import json

import click
import pytest

from asv_bench.benchmarks.workloads import state_count_env
from plots import scaling

PRINTED = f"""random-mdp, 9,981 steps
  fastqa      0.0004 s      9 states
  AALpy       0.0500 s      9 states     125 times, same model
{state_count_env(300)}, 3,999,566 steps
  jAlergia   11.2500 s    301 states     250 times
"""


def asv_results():
    """Time is linear in the steps, and quadratic in the states learned."""
    rows = {"ioalergia.StateCount.track_states_learned": [[20, 40], [["10", "100"]]]}
    rows["models.Evidence.time_learn"] = [[1, 10], [["100", "1000"]]]
    for method in ("time_learn", "time_build_tree", "time_merge"):
        rows[f"ioalergia.SampleSize.{method}"] = [[0.5, 5], [["100", "1000"]]]
        rows[f"ioalergia.StateCount.{method}"] = [[1, 4], [["10", "100"]]]
    return {"result_columns": ["result", "params", "version"], "results": rows}


def test_exponents_are_fitted_to_the_steps_and_to_the_states_learned():
    curves = scaling.from_asv(asv_results())
    assert scaling.exponent(curves["steps"]["IoAlergia"]) == pytest.approx(1)
    assert scaling.exponent(curves["states"]["its merging"]) == pytest.approx(2)


@pytest.mark.parametrize("row", [[None], [[1, None], [["100", "1000"]]], []])
def test_a_failed_benchmark_is_named(row):
    results = asv_results()
    results["results"]["models.Evidence.time_learn"] = row
    with pytest.raises(click.ClickException, match="Evidence"):
        scaling.from_asv(results)


def test_peers_join_the_panel_of_their_workload():
    curves = {"steps": {}, "states": {}}
    scaling.add_peers(curves, PRINTED)
    assert curves == {"steps": {"AALpy": [(9981, 0.05)]}, "states": {"jAlergia": [(301, 11.25)]}}
    with pytest.raises(click.ClickException, match="not a workload"):
        scaling.add_peers(curves, PRINTED.replace("3,999,566", "999,223"))


def test_the_kept_data_span_the_sizes_that_the_docs_name():
    data = json.loads(scaling.DATA.read_text(encoding="utf-8"))
    assert max(data["steps"]["IoAlergia"])[0] >= 10**7
    assert max(data["states"]["IoAlergia"])[0] >= 2000
