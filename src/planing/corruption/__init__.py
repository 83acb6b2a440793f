"""Corrupting a model's inputs, and measuring what it loses."""
