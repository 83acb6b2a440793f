"""From an object or a file to a model. Whatever could run code is loaded only if it is trusted."""

import json
import os
import pkgutil
import runpy
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from planing.models.base import Model
from planing.models.boosters import LightGBM, XGBoost
from planing.models.estimators import Estimator
from planing.models.networks import Keras, Torch
from planing.models.onnx import Onnx, open_session
from planing.runtime.errors import InputError, first_line
from planing.runtime.extras import require

_PICKLES = (".pkl", ".pickle", ".joblib", ".sav", ".gz", ".xz", ".bz2")
_TORCH = (".pt", ".pth", ".pt2", ".ckpt")
_KERAS = (".keras", ".h5", ".hdf5")


def as_model(given: Any, *, trust: bool, missing: Any = None) -> Model:
    model = _loaded(given, trust)
    if missing is not None:
        try:
            value = float(missing)
        except TypeError, ValueError:
            raise InputError(f"--missing must be one number, or nan for none, not {missing!r}") from None
        model.set_missing(value)
    return model


def _loaded(given: Any, trust: bool) -> Model:
    if not isinstance(given, str | os.PathLike):
        return _adapted(given)
    path, part = split_reference(given)
    with _loading(given):
        if part is not None and path.suffix.lower() != ".onnx":
            model = _adapted(as_function(given, trust=trust))
        elif not path.is_file():
            raise InputError(f"no model file {path}; check the path, or write a function as module:function")
        else:
            model = _from_file(path, part, trust)
    model.title = str(given)
    return model


def as_function(given: Any, *, trust: bool) -> Any:
    """An object as it is, or the one that `module:name` or `file.py:name` names."""
    if not isinstance(given, str):
        return given
    path, name = split_reference(given)
    if name is None:
        raise InputError(f"write {given!r} as module:function or file.py:function")
    _require_trust(given, trust)
    folder = str(path.absolute().parent if path.suffix == ".py" else Path.cwd())
    with _loading(given), _importing_from(folder), _keras_backend():
        if path.suffix != ".py":
            return pkgutil.resolve_name(given)
        found = runpy.run_path(str(path))
        if name not in found:
            raise InputError(f"{path} defines no {name!r}; name the model or function in it")
        return found[name]


def split_reference(given: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """`model.onnx:output` and `module:function`, as the two sides of the colon."""
    path = Path(given).expanduser()
    before, colon, name = str(path).rpartition(":")
    return (Path(before), name) if colon and not path.exists() and os.sep not in name else (path, None)


def _adapted(given: Any) -> Model:
    # By the names of its classes, so that no library is imported only to be asked.
    lineage = {(kind.__module__.split(".")[0], kind.__name__) for kind in type(given).__mro__}
    if isinstance(given, type):
        raise InputError(f"the model is the class {given.__name__}; pass a trained instance of it")
    if ("keras", "Model") in lineage or ("tf_keras", "Model") in lineage:
        return Keras(given)
    if ("torch", "ExportedProgram") in lineage:
        return Torch(given.module())
    if ("torch", "Module") in lineage:
        return Torch(given)
    if ("onnxruntime", "InferenceSession") in lineage:
        return Onnx(given)
    with _loading(type(given).__name__):
        if any(name == "ModelProto" for _, name in lineage):
            return Onnx(open_session(given.SerializeToString()))
        if ("lightgbm", "Booster") in lineage:
            return LightGBM(given)
        if ("lightgbm", "LGBMModel") in lineage:
            return LightGBM(given.booster_, given)
        if ("xgboost", "Booster") in lineage:
            return XGBoost(given)
        if ("xgboost", "XGBModel") in lineage:
            return XGBoost(given.get_booster(), given)
    if any(hasattr(given, method) for method in ("predict", "predict_proba", "decision_function")):
        return Estimator(given)
    if callable(given):
        return Model(given)
    weights_only = "; these look like its weights alone, so load them into it first" if hasattr(given, "keys") else ""
    raise InputError(
        f"the model must be a function, or a trained model with predict or predict_proba, and comes before the "
        f"data; got a {type(given).__name__}{weights_only if isinstance(given, dict) else ''}"
    )


def _from_file(path: Path, output: str | None, trust: bool) -> Model:
    suffix = path.suffix.lower()
    with path.open("rb") as file:
        start = file.read(64)
    if suffix == ".onnx":
        return Onnx(open_session(str(path)), output)
    if start.split()[:1] == [b"tree"]:
        import lightgbm

        text = path.read_text(encoding="utf-8")
        if "end of trees" not in text:
            raise InputError(f"{path} is cut short; save the LightGBM model again")
        return LightGBM(lightgbm.Booster(model_str=text))
    if start.startswith(b"{") and b"learner" in start:
        return XGBoost(require("xgboost", "xgboost", path).Booster(model_file=bytearray(path.read_bytes())))
    loaders: dict[tuple[str, ...], Callable[[Path], Any]] = {
        _PICKLES: _unpickle,
        _TORCH: _load_torch,
        _KERAS: _load_keras,
    }
    for suffixes, load in loaders.items():
        if suffix in suffixes:
            _require_trust(path, trust)
            with _importing_from(str(Path.cwd())), _keras_backend():
                return _adapted(load(path))
    raise InputError(
        f"{path} is not a model that can be read. The model comes before the data, as .onnx, a file from LightGBM's "
        "or XGBoost's save_model or, with --trust, .pkl, .joblib, .pt, .keras or module:function"
    )


def _unpickle(path: Path) -> Any:
    import joblib

    return joblib.load(path)


def _load_torch(path: Path) -> Any:
    torch = require("torch", None, path)
    if path.suffix.lower() == ".pt2":
        return torch.export.load(path)
    device = None if torch.cuda.is_available() else "cpu"
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith("/constants.pkl") for name in archive.namelist()):
                # PyTorch still reads TorchScript, but no longer under the name torch.jit.load.
                return import_module("torch.jit._serialization").load(path, map_location=device)
    return torch.load(path, map_location=device, weights_only=False)


def _load_keras(path: Path) -> Any:
    return require("keras", None, path).saving.load_model(path, compile=False, safe_mode=False)


def _require_trust(source: object, trust: bool) -> None:
    if not trust:
        raise InputError(
            f"loading {source} can run any code in it; add --trust if you trust where it came from, or save the "
            "model as ONNX or in its booster's own format"
        )


@contextmanager
def _keras_backend() -> Iterator[None]:
    """Keras starts on TensorFlow unless it is told otherwise. Where that is not installed, JAX stands in."""
    if "keras" in sys.modules or os.environ.get("KERAS_BACKEND") or find_spec(_configured_backend()):
        yield
        return
    os.environ["KERAS_BACKEND"] = "jax"
    try:
        yield
    finally:
        del os.environ["KERAS_BACKEND"]


def _configured_backend() -> str:
    try:
        settings = Path(os.environ.get("KERAS_HOME", "~/.keras"), "keras.json").expanduser().read_text()
        return str(json.loads(settings)["backend"])
    except OSError, ValueError, KeyError, RuntimeError:
        return "tensorflow"


@contextmanager
def _importing_from(folder: str) -> Iterator[None]:
    sys.path.insert(0, folder)
    try:
        yield
    finally:
        sys.path.remove(folder)


@contextmanager
def _loading(source: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot load {source}: {type(error).__name__}: {first_line(error)}") from error
