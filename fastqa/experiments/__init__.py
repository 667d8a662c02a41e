"""Runs, sweeps, statistics and figures."""
