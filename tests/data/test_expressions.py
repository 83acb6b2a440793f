import contextlib
import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from planing import InputError
from planing.data.expressions import Scope
from planing.data.formats.opening import open_table
from planing.data.functions import FUNCTIONS

TABLE = {
    "x": np.array([1.0, -2.0, np.nan]),
    "n": np.array([2**62 + 1, 7, -3]),
    "u": np.array([2**64 - 1, 5, 0], np.uint64),
    "kind": np.array(["s", "b", None], object),
    "a b": np.array([1, 2, 3], np.int8),
    **{f"q_{field}": np.full(3, value) for field, value in {"E": 5.0, "px": 1.0, "py": 2.0, "pz": 3.0}.items()},
}


def evaluate(text, table=TABLE, **definitions):
    return Scope(open_table(table, "t"), definitions).column(text).data


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 * x + 1", [3, -3, np.nan]),
        ("sqrt(x)", [1, np.nan, np.nan]),
        ("1 / (x - 1)", [np.nan, -1 / 3, np.nan]),
        ("n % 10", [5, 7, 7]),
        ("n + 1", [2**62 + 2, 8, -2]),
        ("u % 10", [5, 5, 0]),
        ("u - 0", [2**64 - 1, 5, 0]),
        ("n // 0", [np.nan] * 3),
        ("n == 4611686018427387904", [0, 0, 0]),
        ("col('a b') * 100", [100, 200, 300]),
        ("col('a b') ** -1", [1, 1 / 2, 1 / 3]),
        ("9 ** 9 ** 9", [np.nan] * 3),
        ("x > 0", [1, 0, np.nan]),
        ("not x > 0", [0, 1, np.nan]),
        ("x > 0 or n < 0", [1, 0, 1]),
        ("(x > 0) & (n > 0)", [1, 0, 0]),
        ("~(x > 0)", [0, 1, np.nan]),
        ("-3 < x < 0", [0, 1, np.nan]),
        ("(n >> 1) & 1", [0, 1, 0]),
        ("kind == 's'", [1, 0, np.nan]),
        ("n in (7, -3)", [0, 1, 1]),
        ("0 if ismissing(x) else x", [1, -2, 0]),
        ("max(x, 0, -1)", [1, 0, np.nan]),
        ("q.mass2 + 0 * pi", [11] * 3),
    ],
)
def test_values(text, expected):
    np.testing.assert_array_equal(evaluate(text).tolist(), expected)


@given(st.integers(-(2**63), 2**63 - 1), st.integers(-(2**63), 2**63 - 1), st.sampled_from(["+", "-", "*", "//", "%"]))
def test_integers_are_exact_or_floats_but_never_wrap(a, b, sign):
    functions = {"+": operator.add, "-": operator.sub, "*": operator.mul, "//": operator.floordiv, "%": operator.mod}
    b = b or 1
    exact, found = functions[sign](a, b), evaluate(f"a {sign} b", {"a": [a], "b": [b]}).tolist()[0]
    assert found == (exact if -(2**63) <= exact < 2**64 else pytest.approx(exact))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os').getcwd()", "only named functions"),
        ("open('f')", "no function 'open'"),
        ("x.__class__", "has no '__class__'"),
        ("[i for i in x]", "not ListComp"),
        ("lambda: 1", "not Lambda"),
        ("x[0]", "needs a list for each event"),
        ("x +", "cannot parse"),
        ("x > 0 && n > 0", "write 'and'"),
        ("x ^ 2", r"write \*\*"),
        ("n > 1 & n < 9", "bind more tightly"),
        ("sqrt(x, x)", "takes 1"),
        ("sqr(x)", "did you mean 'sqrt'"),
        ("X + 1", "did you mean 'x'"),
        ("mass(x)", "needs a four-vector"),
        ("q", "is a four-vector"),
        ("q * q", "dot"),
        ("kind + 1", "text is used"),
        ("-" * 300 + "x", "nested more than"),
        ("x" + " + x" * 5000, "limit is 10,000"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(text, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(text)


ATOMS = st.sampled_from(["x", "n", "u", "kind", "q", "0", "-1", "2.5", "'s'", "True", "1e400", str(10**30)])
SIGNS = st.sampled_from(["+", "-", "*", "/", "//", "%", "**", "&", "|", ">>", "<", "==", "and", "or"])
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("({} {} {})".format, inner, SIGNS, inner)
        | st.builds("({} {})".format, st.sampled_from(["-", "~", "not"]), inner)
        | st.builds(
            lambda name, items: f"{name}({', '.join(items[: FUNCTIONS[name].arguments])})",
            st.integers(0, len(FUNCTIONS) - 1).map(lambda index: sorted(FUNCTIONS)[index]),
            st.lists(inner, min_size=3, max_size=3),
        )
    ),
    max_leaves=8,
)


@given(st.lists(EXPRESSIONS | st.text(max_size=20), min_size=5, max_size=5))
def test_any_text_gives_a_column_or_a_message(texts):
    for text in texts:
        with contextlib.suppress(InputError):
            assert evaluate(text).shape == (3,)


def test_definitions_build_on_each_other_but_never_hide_a_column():
    assert evaluate("m2", z="q + q", m2="mass(z) ** 2") == pytest.approx([44] * 3)
    with pytest.raises(InputError, match="has a column of that name"):
        evaluate("x", x="n")
    with pytest.raises(InputError, match="before it is defined"):
        evaluate("a", a="b", b="a")
