"""What is my classifier learning?

Names are imported on first use, so that `import planing` loads no heavy library.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from planing.analyses.corrupt import corrupt
    from planing.analyses.discover import discover
    from planing.analyses.inspect import inspect
    from planing.analyses.plane import plane
    from planing.analyses.run import run
    from planing.data.sources import Process
    from planing.results.corruption import CorruptResult
    from planing.results.discovery import DiscoverResult
    from planing.results.result import PlaneResult
    from planing.results.stored import load
    from planing.runtime.errors import InputError
    from planing.weighting.planer import Planer

__version__ = "0.5.0"
__all__ = [
    "CorruptResult",
    "DiscoverResult",
    "InputError",
    "PlaneResult",
    "Planer",
    "Process",
    "corrupt",
    "discover",
    "inspect",
    "load",
    "plane",
    "run",
]

_HOMES = {
    "CorruptResult": "results.corruption",
    "DiscoverResult": "results.discovery",
    "InputError": "runtime.errors",
    "PlaneResult": "results.result",
    "Planer": "weighting.planer",
    "Process": "data.sources",
    "corrupt": "analyses.corrupt",
    "discover": "analyses.discover",
    "inspect": "analyses.inspect",
    "load": "results.stored",
    "plane": "analyses.plane",
    "run": "analyses.run",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'planing' has no attribute {name!r}")
    return getattr(importlib.import_module(f"planing.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
