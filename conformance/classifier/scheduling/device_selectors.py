"""The common forms of a device selector. Any other gives None: the device may match.

This is no CEL interpreter. Its operators are respelt so that Python's parser reads them, and nothing is run.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from conformance.classifier.model.devices import BasicDevice, Capacity
from conformance.classifier.model.quantity import Quantity, parse_quantity

T = TypeVar("T")
# The API server's own limit.
_LONGEST = 10 * 1024
_TOKEN = re.compile(r"""("[^"]*"|'[^']*'|!=)|&&|\|\||!|\n""")
# `~` binds as tightly as CEL's `!`, which `not` does not.
_RESPELT = {"&&": " and ", "||": " or ", "!": "~", "\n": " "}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_METHODS: dict[tuple[type, str], Callable[[Any, Any], object]] = {
    (str, "startsWith"): str.startswith,
    (str, "endsWith"): str.endswith,
    (str, "contains"): operator.contains,
    (Quantity, "isGreaterThan"): lambda one, other: one.milli > other.milli,
    (Quantity, "isLessThan"): lambda one, other: one.milli < other.milli,
    (Quantity, "compareTo"): lambda one, other: (one.milli > other.milli) - (one.milli < other.milli),
}


class _Subject(NamedTuple):
    driver: str
    device: BasicDevice


def matches(expression: str, driver: str, device: BasicDevice) -> bool | None:
    try:
        found = _value(_parse(expression), _Subject(driver, device))
    except (RecursionError, ValueError):
        return None
    return found if isinstance(found, bool) else None


def required_value(expression: str) -> tuple[str, str] | None:
    """A part of the selector and the one value that it must have, where it says so outright."""
    tree = _parse(expression)
    for part in tree.values if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And) else [tree]:
        match part:
            case ast.Compare(
                ast.Attribute(ast.Subscript(ast.Attribute(ast.Name()), ast.Constant())) as left,
                [ast.Eq()],
                [ast.Constant(str() as value)],
            ):
                return ast.unparse(left), value
    return None


def text_of(part: str, driver: str, device: BasicDevice) -> str | None:
    found = _value(_parse(part), _Subject(driver, device))
    return found if isinstance(found, str) else None


@lru_cache(maxsize=256)
def _parse(expression: str) -> ast.expr | None:
    # Escapes and comments are not the same in the two languages, and Python warns of a letter after a digit.
    bare = _TOKEN.sub(" ", expression[:_LONGEST])
    if len(expression) > _LONGEST or "\\" in expression or re.search(r"#|//|\b\d+\.?[a-z]", bare):
        return None
    try:
        return ast.parse(_TOKEN.sub(lambda m: m[1] or _RESPELT[m[0]], expression).strip(), mode="eval").body
    except (SyntaxError, MemoryError, RecursionError, ValueError):
        return None


def _value(node: ast.expr | None, subject: _Subject) -> object:
    match node:
        case ast.Constant(str() | int() as constant):
            return constant
        case ast.Name(name):
            return {"true": True, "false": False}.get(name)
        case ast.Attribute(ast.Name("device"), "driver"):
            return subject.driver
        case ast.Attribute(
            ast.Subscript(ast.Attribute(ast.Name("device"), table), ast.Constant(domain)), name
        ) | ast.Subscript(
            ast.Subscript(ast.Attribute(ast.Name("device"), table), ast.Constant(domain)),
            ast.Constant(str() as name),
        ):
            return _look_up(subject, table, str(domain), name)
        case ast.UnaryOp(ast.Invert(), operand):
            return not found if isinstance(found := _value(operand, subject), bool) else None
        case ast.BoolOp(op, operands):
            decisive = isinstance(op, ast.Or)
            values = [_value(one, subject) for one in operands]
            if any(value is decisive for value in values):
                return decisive
            return not decisive if all(isinstance(value, bool) for value in values) else None
        case ast.Compare(left, [ast.In()], [ast.List(choices)]):
            found, values = _value(left, subject), [_value(one, subject) for one in choices]
            return found in values if _alike(found, *values) else None
        case ast.Compare(left, [comparison], [right]) if type(comparison) in _COMPARISONS:
            one, other = _value(left, subject), _value(right, subject)
            return _COMPARISONS[type(comparison)](one, other) if _alike(one, other) else None
        case ast.Call(ast.Name("quantity"), [ast.Constant(str() as text)]):
            return parse_quantity(text)
        case ast.Call(ast.Attribute(target, name), [argument]):
            one, other = _value(target, subject), _value(argument, subject)
            method = _METHODS.get((type(one), name))
            return method(one, other) if method and type(one) is type(other) else None
    return None


def _alike(first: object, *others: object) -> bool:
    return isinstance(first, str | int) and all(type(other) is type(first) for other in others)


def _look_up(subject: _Subject, table: str, domain: str, name: str) -> object:
    def entry(entries: Mapping[str, T]) -> T | None:
        """A name with no domain is in the driver's."""
        return entries.get(f"{domain}/{name}") or (entries.get(name) if domain == subject.driver else None)

    if table == "attributes" and (one := entry(subject.device.attributes)):
        return next((value for value in (one.string, one.number, one.flag) if value is not None), None)
    if table == "capacity" and isinstance(size := entry(subject.device.capacity), Capacity):
        return size.value
    return None
