"""Works out by plain recursion what the funcs of a case define. The text of a case is also Python, given the right names."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from halide_cases import Case

# Halide ships no types, and `eval` gives none.
Untyped: TypeAlias = Any
Point = tuple[int, ...]
Value = int | tuple[int, ...]
DEFINITION = re.compile(r"(\w+)\((.*?)\) ([-+]?)= (.*)")


def source_value(*point: int) -> int:
    return (sum(index * weight for index, weight in zip(point, (7919, 104729), strict=False)) + 999983) ** 2 % 65521


def wrapped(value: Value) -> Value:
    return tuple(element % 2**32 for element in value) if isinstance(value, tuple) else value % 2**32


class Reduction(int):
    """The variables of a reduction domain at one point. Alone, it is the first."""

    x: int
    y: int


class Reference:
    """The values that the definitions give, whatever the schedule."""

    def __init__(self, case: Case) -> None:
        self.variables = ["x", "y"][: case.dimensions]
        self.names: dict[str, Untyped] = {"src": source_value, "clamp": lambda a, low, high: max(min(a, high), low)}
        self.names.update(case.params, i32=int, Tuple=lambda *values: values)
        self.domains: dict[str, list[range]] = {}
        self.conditions: dict[str, str] = {}
        for line in (line.replace(" / ", " // ") for line in case.definitions):
            if rdom := re.fullmatch(r"rdom (\w+)\((.*)\)", line):
                bounds = eval(rdom[2], self.names)
                self.domains[rdom[1]] = [range(a, a + b) for a, b in zip(bounds[::2], bounds[1::2], strict=True)]
            elif where := re.fullmatch(r"(\w+)\.where\((.*)\)", line):
                self.conditions[where[1]] = where[2]
            elif definition := DEFINITION.fullmatch(line):
                name, left, op, right = definition.groups()
                right = f"{name}({left}) {op} ({right})" if op else right
                self.names[name] = self.updated(name, left, right) if name in self.names else self.pure(right)

    def points(self, text: str) -> Iterator[dict[str, Reduction]]:
        name = next((name for name in self.domains if re.search(rf"\b{name}\b", text)), "")
        for point in itertools.product(*reversed(self.domains.get(name, [range(1)]))):
            at = Reduction(point[-1])
            at.x, at.y = point[-1], point[0]
            if eval(self.conditions.get(name, "True"), {name: at}):
                yield {name: at}

    def pure(self, right: str) -> Callable[..., Value]:
        code, known = compile(right.removeprefix("sum"), "", "eval"), dict[Point, Value]()

        def value(*point: int) -> Value:
            if point not in known:
                own = dict(zip(self.variables, point, strict=True))
                terms = [eval(code, self.names, own | at) for at in self.points(right)]
                known[point] = wrapped(sum(terms) if right.startswith("sum") else terms[0])
            return known[point]

        return value

    def updated(self, name: str, left: str, right: str) -> Callable[..., Value]:
        before: Callable[..., Value] = self.names[name]
        known, done = dict[Point, Value](), set[Point]()
        indices = re.sub(r"clamp\(.*\)", "data", left).split(", ")
        pure = [at for at, index in enumerate(indices) if index == self.variables[at]]

        def so_far(*point: int) -> Value:
            return known[point] if point in known else before(*point)

        def value(*point: int) -> Value:
            if (key := tuple(point[at] for at in pure)) not in done:
                done.add(key)
                for at in self.points(f"{left} {right}"):
                    own = {name: so_far, **at, **{self.variables[axis]: point[axis] for axis in pure}}
                    known[eval(f"({left},)", self.names, own)] = wrapped(eval(right, self.names, own))
            return so_far(*point)

        return value
