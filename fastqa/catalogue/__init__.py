"""Environments by name or path."""
