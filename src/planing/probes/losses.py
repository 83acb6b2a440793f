"""Logits and cross-entropies of classes, in NumPy alone, so that a probe without a network loads no JAX."""

import numpy as np

from planing.data.columns import Array


def class_targets(labels: Array, classes: int) -> Array:
    """Two classes need only one output."""
    return (labels == np.arange(classes == 2, classes)[:, None]).astype(np.float32)


def class_logits(outputs: Array) -> Array:
    """A logit for every class, from outputs of shape (..., outputs, rows)."""
    return np.concatenate([np.zeros_like(outputs), outputs], axis=-2) if outputs.shape[-2] == 1 else outputs


def class_losses(outputs: Array, targets: Array) -> tuple[Array, Array]:
    """Each row's cross-entropy, and the probability that each output stands for."""
    if outputs.shape[-2] == 1:
        # The same as below with the first logit at zero, in a third of the time.
        losses = np.maximum(outputs, 0) + np.log1p(np.exp(-np.abs(outputs)))
        chances = np.exp(outputs - losses)
        return (losses - targets * outputs)[..., 0, :], chances
    highest = outputs.max(axis=-2)
    below = outputs - highest[..., None, :]
    odds = np.exp(below)
    totals = odds.sum(axis=-2)
    return np.log(totals) + highest - (targets * outputs).sum(axis=-2), odds / totals[..., None, :]
