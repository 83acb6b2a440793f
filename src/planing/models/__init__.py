"""Adapters for users' trained models."""
