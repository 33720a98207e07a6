"""Probability distributions, called laws, of the prompt integral given the total."""
