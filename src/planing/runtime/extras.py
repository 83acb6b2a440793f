"""Libraries that the default install leaves out."""

import importlib
from typing import Any

from planing.runtime.errors import InputError, first_line


def require(module: str, extra: str | None, purpose: object) -> Any:
    """Import a module, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        other_way = f", or install planing with its extra: pip install '.[{extra}]'" if extra else ""
        raise InputError(
            f"{purpose} needs {module}, which cannot be imported ({first_line(error)}); "
            f"run: pip install {module}{other_way}"
        ) from None
