"""Install into a new environment with the lowest versions that are declared, and use it outside the checkout.

With no argument it installs a wheel that it builds. Otherwise it installs that requirement, such as a git URL.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from onnx import TensorProto, helper

CHECKOUT = Path(__file__).resolve().parent.parent
UNWANTED = ("torch", "tensorflow", "keras", "nvidia", "cuda")


def first_input() -> bytes:
    """As an ONNX model."""
    given = helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, 2])
    returned = helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, 1])
    factors = helper.make_tensor("factors", TensorProto.FLOAT, [2, 1], [1, 0])
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "factors"], ["y"])], "x", [given], [returned], [factors]
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9).SerializeToString()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:

        def run(*words: object) -> str:
            return subprocess.run(
                list(map(str, words)),
                cwd=folder,
                env=os.environ | {"PLANING_CACHE_GB": "0", "XDG_STATE_HOME": folder},
                check=True,
                stdout=subprocess.PIPE,
                text=True,
            ).stdout

        uv, python = (sys.executable, "-m", "uv", "--quiet"), Path(folder, "venv", "bin", "python")
        install = (*uv, "pip", "install", "--python", python)
        lowest = (*install, "--resolution", "lowest-direct", "--requirements", CHECKOUT / "pyproject.toml")
        run(*uv, "venv", "--python", sys.executable, "venv")
        if not sys.argv[1:]:
            # By way of the source distribution, so that a file missing from either is noticed.
            run(*uv, "build", "--out-dir", "dist", CHECKOUT)
        run(*lowest)
        run(*install, *(sys.argv[1:] or Path(folder, "dist").glob("*.whl")))
        listing = "import importlib.metadata as m; print(*(d.name.lower() for d in m.distributions()))"
        installed = run(python, "-c", listing).split()
        if heavy := [name for name in installed if any(word in name for word in UNWANTED)]:
            sys.exit(f"the default install pulls in {', '.join(heavy)}")
        result = json.loads(run(python.with_name("planing"), "demo", "toy", "--events", "2000", "--json"))
        if "<img" not in Path(folder, "planing-demo-toy.html").read_text(encoding="utf-8"):
            sys.exit("the installed demo wrote no pictures")
        if not result["rows"][0]["probes"]["deep"]["auc"] > 0.7:
            sys.exit("the installed demo did not learn the toy")

        run(*lowest, "--extra", "all")
        run(*lowest, "--extra", "cuda", "--dry-run")
        Path(folder, "x.onnx").write_bytes(first_input())
        run(python, "-I", CHECKOUT / "studies" / "every_kind.py")
        print(f"installed {len(installed)} packages, and ran the demo and a study of each kind on the lowest versions")


if __name__ == "__main__":
    main()
