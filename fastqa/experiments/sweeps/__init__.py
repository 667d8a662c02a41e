"""The parts of `fastqa.sweep`: the spec, the work, where it runs and where it is stored."""
