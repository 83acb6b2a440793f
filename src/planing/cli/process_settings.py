"""Settings that reach the whole process, which only the command may touch."""

import importlib
import os
import sys

from planing.runtime.cache import compiled_folder


def configure_jax() -> None:
    """Call before JAX is imported. Whatever the user has set in the environment stands."""
    # Other programs may be sharing the GPU.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # A read-only home, as on batch nodes, only means compiling each time.
    if cache := compiled_folder():
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
        # Our programs compile in under a second, which JAX would not think worth keeping.
        os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def skip_scikit_learn() -> None:
    """For a command with no user's model. LightGBM would spend a third of the start-up on its optional wrappers."""
    if "sklearn" not in sys.modules:
        sys.modules["sklearn"] = None  # type: ignore[assignment]
        try:
            importlib.import_module("planing.probes.trees")
        finally:
            del sys.modules["sklearn"]
