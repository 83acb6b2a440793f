"""Weights that give every class the same distribution in chosen variables."""
