from hypothesis import given, settings
from hypothesis import strategies as st

from fastqa.automata.ioalergia import ioalergia
from tests.automata.helpers import assert_same_as_twin, samples, traces_of
from tests.naive import ioalergia as naive


@settings(max_examples=150)
@given(samples(), st.sampled_from([0.005, 0.05, 0.3, 1.0, 2.0]))
def test_the_model_is_the_twins(sample, eps):
    kind, lists = sample
    twin = naive.ioalergia(lists, eps, labelled=kind != "smm")
    assert_same_as_twin(ioalergia(traces_of(lists, kind), eps), twin, len(lists))
