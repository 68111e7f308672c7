"""Random loop nests and GPU kernels, each as MLIR text and as the list of accesses that running it makes."""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from types import CodeType

Values = dict[str, int]


@cache
def compiled(expr: str) -> CodeType:
    python = expr.replace("%", "").replace("floordiv", "//").replace(" mod ", " % ")
    # `a ceildiv 4` is `a // -4 * -1`, which binds as tightly.
    python = re.sub(r"ceildiv (\d+)", r"// -\1 * -1", python)
    return compile(python, "<index>", "eval")


def value(expr: str, values: Values) -> int:
    """Of an affine expression or a condition, with or without `%` before its names."""
    return int(eval(compiled(expr), {"min": min, "max": max}, values))


@dataclass(frozen=True)
class View:
    name: str
    root: str
    type: str
    # A size is an expression, since it may be `n`.
    sizes: tuple[str, ...]
    position: Callable[..., int]
    definition: str = ""


SQUARE = "memref<16x16xf32>"
WINDOW = "memref<12x6xf32, strided<[16, 2], offset: 33>>"
TURNED = "memref<16x16xf32, strided<[1, 16]>>"
RECAST = "memref<12x20xf32, strided<[20, 1], offset: 4>>"
STATIC = [
    View("a", "a", SQUARE, ("16", "16"), lambda i, j: 16 * i + j),
    View("c", "c", SQUARE, ("16", "16"), lambda i, j: 16 * i + j),
    View("window", "a", WINDOW, ("12", "6"), lambda i, j: 33 + 16 * i + 2 * j,
         f"memref.subview %a[2, 1] [12, 6] [1, 2] : {SQUARE} to {WINDOW}"),
    View("turned", "a", TURNED, ("16", "16"), lambda i, j: i + 16 * j,
         f"memref.transpose %a (i, j) -> (j, i) : {SQUARE} to {TURNED}"),
    View("flat", "a", "memref<256xf32>", ("256",), lambda i: i,
         f"memref.collapse_shape %a [[0, 1]] : {SQUARE} into memref<256xf32>"),
    View("recast", "a", RECAST, ("12", "20"), lambda i, j: 4 + 20 * i + j,
         f"memref.reinterpret_cast %a to offset: [4], sizes: [12, 20], strides: [20, 1] : {SQUARE} to {RECAST}"),
]  # fmt: skip
DYNAMIC = View("b", "b", "memref<?xf32>", ("n",), lambda i: i)
GLOBAL = View("g", "g", "memref<64xf32>", ("64",), lambda i: i)
SHARED = View("s", "s", "memref<64xf32, #gpu.address_space<workgroup>>", ("64",), lambda i: i)
BLOCKS, THREADS = 2, 4


@dataclass(eq=False)
class Access:
    view: View
    indices: list[str]
    writes: bool
    width: int = 1


@dataclass(eq=False)
class Loop:
    variable: str
    lower: str
    uppers: list[str]
    step: int
    is_parallel: bool
    body: list[Node] = field(default_factory=list)


@dataclass(eq=False)
class Guard:
    """Its body runs where `margin >= 0`."""

    margin: str
    body: list[Node]


class Barrier:
    pass


Node = Access | Loop | Guard | Barrier


@dataclass(frozen=True)
class Event:
    """One element that one run of an access touches."""

    access: Access
    iteration: tuple[tuple[Loop, int], ...]
    element: tuple[str, int]
    is_in_bounds: bool


def run(
    nodes: list[Node], values: Values, iteration: tuple[tuple[Loop, int], ...] = ()
) -> Iterator[Event | Barrier]:
    for node in nodes:
        if isinstance(node, Loop):
            end = min(value(upper, values) for upper in node.uppers)
            for at in range(value(node.lower, values), end, node.step):
                yield from run(node.body, values | {node.variable: at}, (*iteration, (node, at)))
        elif isinstance(node, Guard):
            yield from run(node.body if value(node.margin, values) >= 0 else [], values, iteration)
        elif isinstance(node, Access):
            *outer, first = (value(index, values) for index in node.indices)
            for indices in ([*outer, first + lane] for lane in range(node.width)):
                sizes = (value(size, values) for size in node.view.sizes)
                is_in_bounds = all(0 <= index < size for index, size in zip(indices, sizes, strict=True))
                yield Event(node, iteration, (node.view.root, node.view.position(*indices)), is_in_bounds)
        else:
            yield node


def walk(nodes: list[Node]) -> Iterator[Node]:
    """In the order of the text."""
    for node in nodes:
        yield node
        if isinstance(node, Loop | Guard):
            yield from walk(node.body)


@dataclass
class Nest:
    family: str
    nodes: list[Node]

    def text(self, name: str) -> str:
        arguments = f"%a: {SQUARE}, %c: {SQUARE}, %b: {DYNAMIC.type}, %g: {GLOBAL.type}"
        lines = [f"func.func @{name}({arguments}, %x: f32, %v: vector<2xf32>) {{"]
        lines += [f"%c{n} = arith.constant {n} : index" for n in (0, 1, BLOCKS, THREADS)]
        lines += [f"%n = memref.dim %b, %c0 : {DYNAMIC.type}"]
        used = {node.view for node in walk(self.nodes) if isinstance(node, Access)}
        lines += [f"%{view.name} = {view.definition}" for view in STATIC if view in used and view.definition]
        if self.family != "kernel":
            return "\n".join([*lines, *spelled(self.nodes, [], lines), "return", "}", ""])
        blocks = f"blocks(%bx, %by, %bz) in (%gx = %c{BLOCKS}, %gy = %c1, %gz = %c1)"
        threads = f"threads(%tx, %ty, %tz) in (%sx = %c{THREADS}, %sy = %c1, %sz = %c1)"
        lines += [f"gpu.launch {blocks} {threads} workgroup(%s : {SHARED.type}) {{"]
        body = spelled(self.nodes, ["bx", "tx"], [])
        return "\n".join([*lines, *body, "gpu.terminator", "}", "return", "}", ""])


def spelled(nodes: list[Node], names: list[str], taken: list[str]) -> Iterator[str]:
    """`taken` grows by one for each value, which gives that value its name."""
    inputs = f"({', '.join(names)})[n]"
    operands = f"({', '.join(f'%{name}' for name in names)})[%n]"

    def applied(results: list[str]) -> str:
        return f"affine_map<{inputs} -> ({', '.join(results)})>{operands}"

    def subscript(expr: str) -> str:
        return re.sub(r"\bn\b", "symbol(%n)", re.sub(r"\b(i\d)\b", r"%\1", expr))

    def fresh() -> str:
        taken.append("")
        return f"%r{len(taken)}"

    for node in nodes:
        if isinstance(node, Loop):
            if node.is_parallel:
                uppers = ", ".join(map(subscript, node.uppers))
                bounds = f"({subscript(node.lower)}) to (min({uppers})) step ({node.step})"
                yield f"affine.parallel (%{node.variable}) = {bounds} {{"
            elif "tx" in names:
                yield f"affine.for %{node.variable} = {node.lower} to {node.uppers[0]} step {node.step} {{"
            else:
                bounds = f"{applied([node.lower])} to min {applied(node.uppers)} step {node.step}"
                yield f"affine.for %{node.variable} = {bounds} {{"
            yield from spelled(node.body, [*names, node.variable], taken)
            yield "}"
        elif isinstance(node, Guard):
            margin, condition = fresh(), fresh()
            yield f"{margin} = affine.apply {applied([node.margin])}"
            yield f"{condition} = arith.cmpi sge, {margin}, %c0 : index"
            yield f"scf.if {condition} {{"
            yield from spelled(node.body, names, taken)
            yield "}"
        elif isinstance(node, Access):
            if "tx" in names:
                dialect, subscripts = "memref.", fresh()
                yield f"{subscripts} = affine.apply {applied(node.indices)}"
            else:
                dialect, subscripts = "affine.", ", ".join(map(subscript, node.indices))
            prefix, stored, vector = ("vector_", "%v", ", vector<2xf32>") if node.width > 1 else ("", "%x", "")
            op = f"{dialect}{prefix}store {stored}," if node.writes else f"{fresh()} = {dialect}{prefix}load"
            yield f"{op} %{node.view.name}[{subscripts}] : {node.view.type}{vector}"
        else:
            yield "gpu.barrier"


def index(rng: random.Random, names: list[str]) -> str:
    a, b, offset = rng.choice(names), rng.choice(names), rng.choice([0, 0, 0, 1, 1, 2, 3])
    forms = [a] * 6 + [f"{a} + {b}", f"{a} * 2", f"{a} floordiv 2", f"{a} mod 3", f"5 - {a}", "1"]
    return f"{rng.choice(forms)} + {offset}"


def static_nest(rng: random.Random) -> Nest:
    views = rng.sample(STATIC, rng.randint(1, 2))

    def accesses(names: list[str]) -> list[Node]:
        view = rng.choice(views)
        indices = [index(rng, names), index(rng, names)]
        if len(view.sizes) == 1:
            indices = [f"({indices[0]}) * 16 + {indices[1]}"]
        width = 2 if view.name in ("a", "flat") and rng.random() < 0.2 else 1
        writes, spacing = rng.random() < 0.45, rng.randint(1, 3)
        # Several copies, as an unrolled loop has them.
        copies = range(rng.choice([1, 1, 1, 1, 3]))
        found: list[Node] = [
            Access(view, [*indices[:-1], f"{indices[-1]} + {copy * spacing}"], writes, width) for copy in copies
        ]
        margin = f"{rng.choice(names)} - {index(rng, names)}"
        return [Guard(margin, found)] if rng.random() < 0.15 else found

    def loop(names: list[str], depth: int) -> Loop:
        lower = rng.choice(["0", "0", "0", "1", *names[-1:]])
        uppers = [str(rng.randint(2, 6))] + ([f"{names[-1]} + 2"] if names and rng.random() < 0.2 else [])
        own = Loop(f"i{len(names)}", lower, uppers, rng.choice([1, 1, 1, 2, 3]), rng.random() < 0.3)
        names = [*names, own.variable]
        if depth == 1 or rng.random() < 0.2:
            own.body += [node for _ in range(rng.randint(1, 3)) for node in accesses(names)]
        if depth > 1:
            own.body += [loop(names, depth - 1) for _ in range(rng.choice([1, 1, 1, 2]))]
        return own

    return Nest("static", [loop([], rng.randint(1, 3))])


def dynamic_nest(rng: random.Random) -> Nest:
    tile = rng.randint(2, 5)
    upper = rng.choice(["n", "n", "n - 1", f"n floordiv {tile} * {tile}", f"n - {tile - 1}"])
    outer = Loop("i0", rng.choice(["0", "0", "1"]), [upper], tile, rng.random() < 0.5)
    uppers = [str(tile + rng.choice([0, 0, 0, 1])), *rng.choice([[], ["n - i0"], ["n - i0"], ["n - i0 + 1"]])]
    inner = Loop("i1", "0", uppers, 1, rng.random() < 0.3)
    forms = ["i0 + i1"] * 5 + ["i0", "i0 + i1 + 1", "n - 1 - i0 - i1", "(i0 + i1) floordiv 2"]
    body: list[Node] = [Access(DYNAMIC, [rng.choice(forms)], rng.random() < 0.6) for _ in range(rng.randint(1, 2))]
    inner.body = [Guard(f"n - i0 - i1 - {rng.randint(0, 1)}", body)] if rng.random() < 0.3 else body
    outer.body = [inner]
    return Nest("dynamic", [outer])


def kernel(rng: random.Random) -> Nest:
    def nodes(names: list[str]) -> Iterator[Node]:
        for _ in range(rng.randint(1, 4)):
            kind, view = rng.random(), rng.choice([SHARED, SHARED, SHARED, GLOBAL])
            if kind < 0.35:
                yield Barrier()
            elif kind < 0.55 and len(names) < 2:
                variable = f"i{len(names)}"
                body = list(nodes([*names, variable]))
                yield Loop(variable, "0", [str(rng.randint(1, 4))], rng.randint(1, 2), False, body)
            else:
                thread = rng.choice(["tx", "tx", "tx", "3 - tx", "(tx + 1) mod 4"])
                turn = rng.choice(["0", *(f"({name} mod 2) * 4" for name in names), *names])
                block = rng.choice(["bx * 16"] * 7 + ["0"]) if view is GLOBAL else "0"
                access = Access(view, [f"{thread} + {turn} + {block}"], rng.random() < 0.5)
                yield Guard("0 - tx", [access]) if rng.random() < 0.15 else access

    return Nest("kernel", [*nodes([]), *nodes([])])
