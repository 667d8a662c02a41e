"""The asv suite, a file a topic. A `time_` method returns its result, which the tests check."""
