"""Reading a sweep back: its results, their statistics, and the comparison table."""
