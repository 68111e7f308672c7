"""Runs a case in Halide, and works out by plain recursion what its funcs define.

The text of a case is also Python, given the right names, so both read it with `eval`.
"""

from __future__ import annotations

import ctypes
import itertools
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import halide as hl  # type: ignore[import-untyped]
import numpy as np
from halide_cases import Case

# Halide ships no types, and `eval` gives none.
Untyped: TypeAlias = Any
Point = tuple[int, ...]
DEFINITION = re.compile(r"(\w+)\((.*?)\) ([-+]?)= (.*)")
STORE = re.compile(r"Store (\w+?)(?:\$\d+)?\.0\((.*?)\) =")


def source_value(*point: int) -> int:
    return (sum(index * weight for index, weight in zip(point, (7919, 104729), strict=False)) + 999983) ** 2 % 65521


@dataclass
class Run:
    """`verdict` is `ok`, `wrong`, `out-of-bounds` or `bad-factor`."""

    verdict: str
    stores: list[str] = field(default_factory=list)
    region: list[range] = field(default_factory=list)


@dataclass
class Outcome:
    rejection: str | None = None
    runs: list[Run] = field(default_factory=list)
    runs_at: dict[Point, bool] = field(default_factory=dict)


class Handle:
    """A func or input that is read with round brackets."""

    def __init__(self, target: Untyped) -> None:
        self.target = target

    def __call__(self, *indices: Untyped) -> Untyped:
        return self.target[list(indices)]

    def __getattr__(self, name: str) -> Callable[..., Handle]:
        def call(*arguments: Untyped) -> Handle:
            plain = [own.target if isinstance(own, Handle) else own for own in arguments]
            return Handle(getattr(self.target, name)(*[own.x if isinstance(own, hl.RDom) else own for own in plain]))

        return call


class Names(dict[str, Untyped]):
    def __missing__(self, name: str) -> Untyped:
        known = getattr(hl.TailStrategy, name, None) or getattr(hl, name, None)
        return self.setdefault(name, known or (hl.RVar(name) if name.startswith("r") else hl.Var(name)))


def build(case: Case) -> tuple[Untyped, Untyped]:
    """The output and the input."""
    source = hl.ImageParam(hl.UInt(32), case.dimensions, "src")
    names = Names(src=Handle(source), **{name: hl.Param(hl.Int(32), name, own) for name, own in case.params.items()})
    for line in case.definitions:
        if rdom := re.fullmatch(r"rdom (\w+)\((.*)\)", line):
            bounds = eval(rdom[2], {}, names)
            names[rdom[1]] = hl.RDom(list(zip(bounds[::2], bounds[1::2], strict=True)), rdom[1])
        elif definition := DEFINITION.fullmatch(line):
            name, left, op, right = definition.groups()
            func = names.setdefault(name, Handle(hl.Func(name).trace_stores())).target
            value = f"{name}({left}) {op} ({right})" if op else right
            func[eval(f"[{left}]", {}, names)] = eval(value, {}, names)
        else:
            eval(line, {}, names)
    for line in case.directives:
        eval(line, {}, names)
    return names["out"].target, source


class Reduction(int):
    """The variables of a reduction domain at one point. Alone, it is the first."""

    x: int
    y: int


class Reference:
    """The values that the definitions give, whatever the schedule."""

    def __init__(self, case: Case) -> None:
        self.variables = ["x", "y"][: case.dimensions]
        self.names: dict[str, Untyped] = {"src": source_value, "clamp": lambda a, low, high: max(min(a, high), low)}
        self.names.update(case.params)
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

    def pure(self, right: str) -> Callable[..., int]:
        code, known = compile(right.removeprefix("sum"), "", "eval"), dict[Point, int]()

        def value(*point: int) -> int:
            if point not in known:
                own = dict(zip(self.variables, point, strict=True))
                known[point] = sum(eval(code, self.names, own | at) for at in self.points(right)) % 2**32
            return known[point]

        return value

    def updated(self, name: str, left: str, right: str) -> Callable[..., int]:
        before, known, done = self.names[name], dict[Point, int](), set[Point]()
        pure = [at for at, index in enumerate(left.split(", ")) if index == self.variables[at]]

        def so_far(*point: int) -> int:
            return int(known[point] if point in known else before(*point))

        def value(*point: int) -> int:
            if (key := tuple(point[at] for at in pure)) not in done:
                done.add(key)
                for at in self.points(f"{left} {right}"):
                    own = {name: so_far, **at, **{self.variables[axis]: point[axis] for axis in pure}}
                    known[eval(f"({left},)", self.names, own)] = eval(right, self.names, own) % 2**32
            return so_far(*point)

        return value


def buffer(shape: list[range], value: Callable[..., int]) -> Untyped:
    values = [value(*reversed(point)) for point in itertools.product(*reversed(shape))]
    made = hl.Buffer(hl.UInt(32), [len(side) for side in shape])
    np.asarray(made)[...] = np.array(values, dtype=np.uint32).reshape([len(side) for side in reversed(shape)])
    made.set_min([side.start for side in shape])
    return made


def traced(work: Callable[[], None]) -> list[str]:
    """Halide writes its trace to the process's standard output."""
    with tempfile.TemporaryFile("w+") as log:
        os.dup2(log.fileno(), 1)
        work()
        ctypes.CDLL(None).fflush(None)
        log.seek(0)
        found = STORE.findall(log.read())
    lanes = [(name, re.findall(r"<(.*?)>", index) or index.split(", ")) for name, index in found]
    rows = [(name, zip(*(axis.split(", ") for axis in axes), strict=True)) for name, axes in lanes]
    return [f"{name}({', '.join(point)})" for name, points in rows for point in points]


def run(output: Untyped, source: Untyped, shape: list[range], reference: Reference | None) -> Run:
    result = buffer(shape, lambda *_: 0xDEAD)
    try:
        source.reset()
        traced(lambda: output.infer_input_bounds(buffer(shape, lambda *_: 0)))
        needed = source.get()
        region = [range(needed.dim(at).min(), needed.dim(at).max() + 1) for at in range(len(shape))]
        source.set(buffer(region, source_value))
        stores = traced(lambda: output.realize(result))
    except hl.HalideError as error:
        return Run("bad-factor" if "fold" in str(error).lower() else "out-of-bounds")
    if reference is None:
        return Run("ok")
    is_right = np.array_equal(np.asarray(result), np.asarray(buffer(shape, reference.names["out"])))
    return Run("ok" if is_right else "wrong", stores, region)


def warm_up() -> None:
    """Compiles Halide's runtime, which takes longer than any case, so that forked processes share it."""
    func = hl.Func()
    func[hl.Var()] = 0
    func.compile_jit()


def observe(case: Case, sizes: list[Point]) -> Outcome:
    """Also says whether the pipeline runs at each of `sizes`."""
    os.environ["HL_NUM_THREADS"] = "1"
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(1, 2)
    try:
        output, source = build(case)
        output.compile_jit()
    except hl.HalideError as error:
        return Outcome(rejection=str(error))
    reference = Reference(case)
    runs = [run(output, source, shape, reference) for shape in case.shapes]
    ran = {size: run(output, source, [range(side) for side in size], None).verdict for size in sizes}
    return Outcome(None, runs, {size: verdict == "ok" for size, verdict in ran.items()})
