"""Bridges to Gymnasium and AALpy."""
