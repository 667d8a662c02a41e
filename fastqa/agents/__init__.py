"""Agents, and the kernels that they share."""
