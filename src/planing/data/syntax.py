"""Parsing an expression and refusing all that is not on the whitelist. Nothing here or later calls `eval`."""

import ast
import functools
import keyword
import re
import warnings
from typing import Any

from planing.data.arithmetic import ARITHMETIC, BITWISE, COMPARISONS
from planing.data.functions import FUNCTIONS, PROPERTIES
from planing.runtime.errors import InputError, suggestion

MAX_LENGTH = 10_000
MAX_DEPTH = 200

_ALLOWED: tuple[Any, ...] = (
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call, ast.Attribute, ast.Name),
    *(ast.Constant, ast.keyword, ast.Load, ast.And, ast.Or, ast.Not, ast.USub, ast.UAdd, ast.Invert),
    *(ast.Subscript, ast.In, ast.NotIn, *ARITHMETIC, *BITWISE, *COMPARISONS),
)
_OTHER_LANGUAGES = {"&&": "write 'and' for &&", "||": "write 'or' for ||", "::": "write sqrt for TMath::Sqrt"}


@functools.lru_cache(maxsize=1024)
def parse(text: str) -> ast.expr:
    if len(text) > MAX_LENGTH:
        raise InputError(f"an expression has {len(text):,} characters and the limit is {MAX_LENGTH:,}; split it")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.strip().replace("\n", " "), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        hints = [hint for token, hint in _OTHER_LANGUAGES.items() if token in text]
        hint = hints[0] if hints else 'write it as in Python, with col("a b") for an unusual column name'
        raise InputError(f"cannot parse {quoted(text)}: {getattr(error, 'msg', 'too deep')}; {hint}") from None
    try:
        _check(tree, text.strip().replace("\n", " ").encode(), depth=0)
    except InputError as error:
        raise InputError(f"{quoted(text)} is not allowed: {error}") from None
    return tree


def whole_number(node: ast.AST | None) -> int | None:
    """The value of a whole number that is written out."""
    match node:
        case ast.Constant(value=int(value)) if value < 2**62 and not isinstance(value, bool):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as constant) if whole_number(constant) is not None:
            return -int(constant.value)  # type: ignore[arg-type]
    return None


def spelling(node: ast.AST) -> str | None:
    """The column that `Jet.PT` or `X[3]` would be, if there were one of that name."""
    match node:
        case ast.Name(id=name) | ast.Call(func=ast.Name(id="col"), args=[ast.Constant(value=str(name))]):
            return name
        case ast.Attribute(value=owner, attr=name) if start := spelling(owner):
            return f"{start}.{name}"
        case ast.Subscript(value=owner, slice=index) if start := spelling(owner):
            axes = [whole_number(axis) for axis in (index.elts if isinstance(index, ast.Tuple) else [index])]
            return None if None in axes else f"{start}[{','.join(map(str, axes))}]"
    return None


def subject_of(node: ast.AST) -> str | None:
    """The name that `sort(Jet[Jet.PT > 30])[0]` takes its objects from."""
    match node:
        case ast.Subscript(value=inner) | ast.Call(func=ast.Name(id="sort"), args=[inner, *_]):
            return subject_of(inner)
    return spelling(node)


def mentioned(text: str) -> set[str]:
    """The names that some text could use, as a column's name or as an expression."""
    try:
        nodes = list(ast.walk(parse(text)))
        functions = {node.func for node in nodes if isinstance(node, ast.Call)}
        return {text, *filter(None, (spelling(node) for node in nodes if node not in functions))}
    except InputError:
        return {text}


def as_text(column: str) -> str:
    name = re.sub(r"\[\d+(,\d+)*\]$", "", column)
    return column if name.isidentifier() and name.isascii() and not keyword.iskeyword(name) else f"col({column!r})"


def quoted(text: str) -> str:
    return repr(text if len(text) <= 120 else text[:117] + "...")


def split_definition(text: str) -> tuple[str, str]:
    name, equals, expression = text.partition("=")
    if not equals or expression.startswith("="):
        raise InputError(f"a definition is NAME = EXPRESSION, such as 'm = mass(em + ep)'; got {quoted(text)}")
    return name.strip(), expression.strip()


def check_name(name: str) -> None:
    if not name.isidentifier() or keyword.iskeyword(name):
        raise InputError(f"cannot define {quoted(name)}; use a name of letters, digits and underscores")


def split_commas(text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    parts, depth, quote = [""], 0, ""
    for char in text:
        if quote or char in "'\"":
            quote = "" if char == quote else quote or char
        else:
            depth += (char in "([") - (char in ")]")
            if char == "," and not depth:
                parts.append("")
                continue
        parts[-1] += char
    return [part.strip() for part in parts if part.strip()]


def _check(node: ast.AST, source: bytes, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"it is nested more than {MAX_DEPTH} deep; split it into several definitions")
    if isinstance(node, ast.BitXor):
        raise InputError("write ** for a power, not ^")
    if not isinstance(node, _ALLOWED):
        raise InputError(f"only arithmetic, comparisons and named functions can be used, not {type(node).__name__}")
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Constant(value=value) if not isinstance(value, int | float | str):
            raise InputError(f"{value!r} is neither a real number nor text")
        case ast.Attribute(attr=name) if name.startswith("_"):
            raise InputError(f"a four-vector has no {name!r}; {suggestion(name, PROPERTIES)}")
        case ast.Subscript(value=subject, slice=ast.Slice(lower=lower, upper=upper, step=step)):
            if step or any(end and whole_number(end) is None for end in (lower, upper)):
                raise InputError("a slice takes whole numbers and no step, as in Jet[:2]")
            children = [subject]
        case ast.Subscript(value=subject, slice=ast.Tuple(elts=axes)) if None not in map(whole_number, axes):
            children = [subject]
        case ast.Call():
            _check_call(node)
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.Tuple(elts=items) | ast.List(elts=items)]):
            children = [node.left, *items]
        case ast.Compare():
            _check_comparison(node, source)
    for child in children:
        _check(child, source, depth + 1)


def _check_call(call: ast.Call) -> None:
    if not isinstance(call.func, ast.Name):
        raise InputError("only named functions can be called; write deltaR(a, b), not a.deltaR(b)")
    name, count = call.func.id, len(call.args)
    if name == "col":
        if call.keywords or count != 1 or not isinstance(getattr(call.args[0], "value", None), str):
            raise InputError('col takes one name in quotes, as in col("a b")')
    elif name == "p4":
        if count or any(argument.arg is None for argument in call.keywords):
            raise InputError("p4 takes its components by name, as in p4(pt=a, eta=b, phi=c, mass=0)")
    elif name not in FUNCTIONS:
        hint = suggestion("count" if name in ("len", "num") else name, [*FUNCTIONS, "col", "p4"])
        raise InputError(f"there is no function {name!r}; {hint}")
    else:
        function = FUNCTIONS[name]
        if call.keywords or count < function.arguments or (count > function.arguments and not function.or_more):
            amount = f"{function.arguments}{' or more' * function.or_more}"
            raise InputError(f"{name} takes {amount} unnamed argument{'s' * (amount != '1')}")


def _check_comparison(node: ast.Compare, source: bytes) -> None:
    if any(isinstance(operator, ast.In | ast.NotIn) for operator in node.ops):
        raise InputError("'in' needs a list after it, as in n in (1, 2)")
    # Python reads a > 1 & b < 2 as a > (1 & b) < 2, which nobody means.
    for side in node.comparators:
        is_bitwise = isinstance(side, ast.BinOp) and isinstance(side.op, ast.BitAnd | ast.BitOr)
        if is_bitwise and not source[: side.col_offset].rstrip().endswith(b"("):
            raise InputError("& and | bind more tightly than comparisons; write (a > 1) & (b < 2), or use 'and'")
