"""Learning labelled MDPs from traces."""
