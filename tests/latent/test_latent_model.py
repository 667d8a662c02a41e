"""Learning a model with hidden states, and using it."""

import shutil
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

import fastqa
from asv_bench.benchmarks.hidden import true_model
from fastqa import InputError, Traces
from fastqa.core.arrays import row_of_entries
from fastqa.learners.latent.coding import LONGEST_PIECE, make_log
from tests.naive import latent as naive


def filter_on(env, traces):
    """For each trace, the twin's probabilities and beliefs."""
    tables, outcomes = env.tables, defaultdict(list)
    for entry, row in enumerate(row_of_entries(tables.row_start)):
        state, action = divmod(row, env.n_actions)
        shown, ends = env.observations[tables.observation[entry]], bool(tables.ending[entry])
        key = (None, None) if state == env.n_states else (state, env.actions[action])
        outcomes[key].append((tables.probability[entry], tables.next_state[entry], shown, ends))
    for (first, *steps), ended in zip(traces, traces.ends(), strict=True):
        flagged = [(*step, bool(ended) and index == len(steps)) for index, step in enumerate(steps, 1)]
        yield naive.filtered(outcomes, first, flagged)


@pytest.fixture(scope="module")
def tiger():
    env = fastqa.load_env("tiger")
    return env, fastqa.learn(fastqa.sample(env, 300), method="latent")


@pytest.mark.parametrize("name", ["tiger", "4x3", "aliased-maze:size=5,slip=0.2", "t-maze:length=1"])
def test_the_true_models_likelihood_is_the_belief_filters(name):
    env = fastqa.load_env(name)
    traces = fastqa.sample(env, 40)
    expected = [np.log(chances).sum() for chances, _ in filter_on(env, traces)]
    assert true_model(env).scores(traces) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("cores", [1, 3])
def test_scores_do_not_depend_on_batches_or_threads(cores, monkeypatch):
    env = fastqa.load_env("4x3")
    model, traces = true_model(env), fastqa.sample(env, 60, length=(1, 80))
    whole = model.scores(traces)
    monkeypatch.setattr("fastqa.models.latent.likelihood._STEPS_A_BATCH", 50)
    monkeypatch.setattr("fastqa.models.latent.likelihood.n_cores", lambda: cores)
    assert np.array_equal(model.scores(traces), whole)


def test_stepping_is_bayes_rule():
    env = fastqa.load_env("4x3")
    model, traces = true_model(env), fastqa.sample(env, 3)
    for (first, *steps), (chances, beliefs) in zip(traces, filter_on(env, traces), strict=True):
        belief = model.start(first)
        for (action, observation), chance, expected in zip(steps, chances[1:], beliefs[1:], strict=True):
            assert model.predict(belief, action)[observation] == pytest.approx(chance)
            belief = model.step(belief, action, observation)
            assert belief == pytest.approx(
                [expected.get(state, 0) for state in range(env.n_states)], abs=1e-6
            )
    assert model.step(belief, "north", "never seen") is None
    drawn = [model.draw(belief, "north", np.random.default_rng(seed))[0] for seed in range(400)]
    for observation, chance in model.predict(belief, "north").items():
        assert drawn.count(observation) / 400 == pytest.approx(chance, abs=0.08)


def test_a_deterministic_process_scores_the_same_under_both_kinds_of_model():
    traces = [["a", "b", "c"]] * 600 + [["a", "b"]] * 300 + [["a"]] * 100
    asked = [["a", "b", "c"], ["a", "b"], ["a"]]
    latent, automaton = fastqa.learn(traces, method="latent"), fastqa.learn(traces)
    for cut in (False, True):
        found, expected = latent.surprises(asked, cut=cut), automaton.surprises(asked, cut=cut)
        assert found.log_likelihood == pytest.approx(expected.log_likelihood, abs=0.02)
        assert found.worst_log_probability == pytest.approx(expected.worst_log_probability, abs=0.02)
    assert latent.surprises(asked).worst_step.tolist() == [2, 2, 1]
    assert np.bincount([len(trace) for trace in latent.sample(4000)])[1:] / 4000 == pytest.approx(
        [0.1, 0.3, 0.6], abs=0.03
    )


def test_unknown_labels_get_the_probability_unseen(tiger):
    model, known = tiger[1], ["(start)", ("listen", "hear-left")]
    asked = [known, [*known, ("listen", "roar")], [*known, ("sing", "hear-left")]]
    assert np.diff(model.scores(asked, 0.01)) == pytest.approx([np.log(0.01), 0])
    assert np.isfinite(model.scores(asked)).tolist() == [True, False, False]
    assert np.isfinite(model.scores(asked, "smooth")).all()


@pytest.mark.parametrize(("name", "episodes", "excess"), [("tiger", 300, 0.003), ("4x3", 400, 0.02)])
def test_it_finds_the_size_and_predicts_nearly_as_well_as_the_truth(name, episodes, excess):
    env = fastqa.load_env(name)
    model, fresh = (
        fastqa.learn(fastqa.sample(env, episodes), method="latent"),
        fastqa.sample(env, 500, seed=1),
    )
    assert env.n_states <= model.n_states <= 1.5 * env.n_states
    assert model.log_loss(fresh) - true_model(env).log_loss(fresh) < excess


def test_a_seed_gives_one_model_and_limits_hold():
    traces, shares = fastqa.sample(fastqa.load_env("4x3"), 100), []
    one, two = (
        fastqa.learn(traces, method="latent", seed=3, states=4, progress=shares.append) for _ in range(2)
    )
    assert np.array_equal(one.count, two.count)
    assert 2 <= one.n_states <= 4
    assert shares[-1] == 1 and shares[: len(shares) // 2] == sorted(shares[: len(shares) // 2])
    assert fastqa.learn(traces, method="latent", seconds=1e-9).n_states == 1


def test_mealy_traces_and_one_long_trace_are_learned():
    rng, state, trace = np.random.default_rng(0), 0, []
    for action in rng.integers(2, size=3 * LONGEST_PIECE + 7).tolist():
        state ^= action
        trace.append((action, int(state ^ (rng.random() < 0.1))))
    model = fastqa.learn([trace], method="latent", type="smm")
    entropy = -0.1 * np.log(0.1) - 0.9 * np.log(0.9)
    assert (model.type, model.n_states) == ("smm", 2)
    assert model.log_loss([trace]) == pytest.approx(entropy, abs=0.04)


def test_real_valued_rewards_are_binned_and_keep_their_means():
    rng, steps = np.random.default_rng(0), 4000
    actions = rng.integers(2, size=steps)
    rewards = rng.normal(actions, 0.5)
    rewards[7] = 500
    shown = np.zeros(steps, int)
    traces = Traces.from_arrays(
        observations=shown,
        actions=actions,
        rewards=rewards,
        offsets=range(0, steps + 1, 20),
        initial=shown[:200],
    )
    log = make_log(traces, traces.ends())
    assert len(log.alphabet.action) < 20
    assert 500 in log.meanings.reward
    tables = fastqa.learn(traces, method="latent").to_env().tables
    means = np.bincount(row_of_entries(tables.row_start), tables.probability * tables.reward)[:2]
    assert means == pytest.approx([rewards[actions == action].mean() for action in range(2)], abs=0.01)


def test_the_true_model_as_an_environment_has_the_true_optimum():
    env = fastqa.load_env("cheese")
    assert fastqa.solve(true_model(env).to_env(0.95), seconds=5).lower == pytest.approx(env.optimum, rel=2e-3)


def test_it_saves_and_loads(tiger, tmp_path):
    env, model = tiger
    traces = fastqa.sample(env, 10, seed=5)
    model.save(tmp_path / "m.npz")
    assert np.array_equal(fastqa.load_model(tmp_path / "m.npz").scores(traces), model.scores(traces))
    model.save(tmp_path / "m.pomdp")
    read, own = (
        fastqa.evaluate(each, fastqa.Policy.uniform(each)).value
        for each in (fastqa.load_env(tmp_path / "m.pomdp"), model.to_env())
    )
    assert read == pytest.approx(own, rel=1e-5)
    assert own == pytest.approx(-606.7, rel=0.1)
    with pytest.raises(InputError, match=r"must end in one of \.npz"):
        model.save(tmp_path / "m.dot")


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_the_picture_shows_states_observations_and_actions(tiger, tmp_path):
    tiger[1].save(tmp_path / "m.svg")
    text = (tmp_path / "m.svg").read_text(encoding="utf-8")
    assert all(word in text for word in ("q1", "hear&#45;left: 0.", "listen: "))


@pytest.mark.parametrize(
    "change",
    [{"n_states": 1}, {"observations": ("x",)}, {"actions": ()}, {"back_off": 0}, {"count": [1.0]}],
    ids=str,
)
def test_arrays_that_do_not_fit_never_reach_a_kernel(tiger, change):
    with pytest.raises(InputError):
        replace(tiger[1], **change)
