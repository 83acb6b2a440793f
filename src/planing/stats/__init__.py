"""Weighted AUCs, their errors, and verdicts, as pure NumPy functions."""
