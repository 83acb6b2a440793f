"""Frozen results and their renderers."""
