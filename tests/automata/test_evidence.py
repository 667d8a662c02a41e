import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from fastqa.automata.evidence import EvidenceSettings, learn_evidence
from tests.automata.helpers import assert_same_as_twin, samples, traces_of
from tests.naive import evidence as naive

SETTINGS = [EvidenceSettings(), EvidenceSettings(depth=3, thinning=0.5, veto=3, gain=0.7, floor=-1)]


@settings(max_examples=60)
@given(samples(), st.sampled_from(SETTINGS), st.sampled_from(["none", "few", "noisy"]))
def test_the_model_is_the_twins(sample, chosen, paid):
    kind, lists = sample
    rng = np.random.default_rng(0)
    pay = {
        "none": lambda _: 0.0,
        "few": lambda before: before % 3,
        "noisy": lambda before: rng.normal(before),
    }
    rewards = [[pay[paid](before) for before in [0, *(o for _, o in trace[1:])][:-1]] for trace in lists]
    endings = [0 if paid == "none" else len(trace) % 3 for trace in lists]
    traces = traces_of(lists, kind, rewards=np.concatenate(rewards), endings=endings)
    twin = naive.learn_evidence(lists, naive.marks_of(lists, rewards, endings), chosen, kind != "smm")
    assert_same_as_twin(learn_evidence(traces, chosen), twin, len(lists))
