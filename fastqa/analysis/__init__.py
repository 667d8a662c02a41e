"""Exact answers from an environment's tables."""
