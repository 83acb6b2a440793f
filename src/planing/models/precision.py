"""Keeping a user's JAX model in 64 bits on a cluster, whose workers start in 32."""

import pickle
import sys
from collections.abc import Callable
from typing import Any


def as_on_this_machine(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    jax = sys.modules.get("jax")
    return _InDoublePrecision(function) if jax and jax.config.jax_enable_x64 else function


class _InDoublePrecision:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function = function

    def __call__(self, item: Any) -> Any:
        import jax

        with jax.enable_x64(True):
            return self.function(item)

    def __getstate__(self) -> bytes:
        """Packed apart, since JAX rounds its arrays as it unpickles them."""
        from planing.runtime.shipping import packed

        return packed(self.function, lambda _: None)

    def __setstate__(self, state: bytes) -> None:
        import jax

        with jax.enable_x64(True):
            self.function = pickle.loads(state)
