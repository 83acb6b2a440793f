"""Reading a pickle without running it. Nothing that it names is imported: each name stands for a function here."""

import decimal
import io
import pickle
import re
from collections.abc import Callable
from typing import Any

import numpy as np

_PLAIN_DTYPE = re.compile(r"[biufSU]\d+")


class Foreign:
    """Stands in for an object of any other class, and forgets what it is handed."""

    title = "object"

    def __init__(self, *_: Any, **__: Any) -> None: ...

    def __setstate__(self, *_: Any) -> None: ...

    append = extend = __setitem__ = __call__ = __setstate__


def unpickled(stored: bytes) -> Any:
    """Containers, text, numbers and NumPy's arrays of them. Anything else is `Foreign`."""
    return _finished(_Unpickler(io.BytesIO(stored), encoding="utf-8").load())


class _Unfinished:
    """A dtype or an array, which a pickle makes first and fills in afterwards."""

    def __init__(self, code: Any = None) -> None:
        self.code, self.state = code, None

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _values(buffer: Any, kind: _Unfinished, shape: Any, order: Any = "C", axes: Any = None) -> Any:
    if not _PLAIN_DTYPE.fullmatch(kind.code):
        return _foreign(f"NumPy {kind.code}")()
    dtype = np.dtype(kind.code).newbyteorder(kind.state[1] if kind.state else "=")
    values = np.frombuffer(bytes(memoryview(buffer)), dtype) if dtype.itemsize else np.array([""])
    values = values.astype(values.dtype.newbyteorder("="))
    return values.reshape(shape).transpose(axes) if axes else values.reshape(shape, order=order)[()]


def _finished(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_finished(each) if isinstance(each, _CONTAINERS) else each for each in value)
    if not isinstance(value, _Unfinished):
        return value
    if value.code is not None or value.state is None:
        return _foreign("NumPy dtype")()
    _, shape, kind, is_fortran, data = value.state
    if not isinstance(data, list):
        return _values(data, kind, shape, "F" if is_fortran else "C")
    return np.fromiter(_finished(data), object, len(data)).reshape(shape)


_CONTAINERS = (list, tuple, _Unfinished)
_STAND_INS: dict[tuple[str, str], Callable[..., Any]] = {
    ("numpy", "dtype"): lambda code, *_: _Unfinished(code),
    ("numpy", "_reconstruct"): lambda *_: _Unfinished(),
    ("numpy", "_frombuffer"): _values,
    ("numpy", "scalar"): lambda kind, buffer: _values(buffer, kind, ()),
    ("decimal", "Decimal"): lambda text: decimal.Decimal(str(text)),
    ("pandas", "_nat_unpickle"): lambda *_: None,
}


def _foreign(title: str) -> type[Foreign]:
    return type("Foreign", (Foreign,), {"title": title})


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        """Each is made anew, since a pickle can set attributes on whatever it is given."""
        package = module.partition(".")[0]
        if (package, name) == ("pandas", "NA"):
            return None
        if stand_in := _STAND_INS.get((package, name)):
            return lambda *arguments: stand_in(*arguments)
        return _foreign(f"{module}.{name}")
