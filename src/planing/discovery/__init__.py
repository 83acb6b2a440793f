"""Formulas that might explain a classifier, and a quick test of each."""
