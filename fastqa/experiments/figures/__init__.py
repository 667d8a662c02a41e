"""Figures. Users import them from `fastqa.figures`."""
