"""The asv suite, and the comparisons with peers and floors."""
