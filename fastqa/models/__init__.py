"""What users do with a labelled MDP."""
