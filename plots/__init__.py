"""The scripts that draw the figures and tables of the docs. See `python -m plots --help`."""
