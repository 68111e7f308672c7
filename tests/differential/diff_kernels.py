"""Random loop kernels, pipelines of MLIR's own passes, and slips to plant in their output."""

from __future__ import annotations

import random
import re
from dataclasses import dataclass

# Every buffer is SIDE x SIDE when it is run. Loops stay below SIDE - 1, so an index may be one more than a loop.
SIDE = 10
OPERATORS = {
    "i32": ["addi", "addi", "subi", "muli", "maxsi", "xori", "select"],
    "f64": ["addf", "addf", "subf", "mulf", "maximumf", "select"],
}
SLIPS = [
    (r"\+ 1\b", "+ 2"),
    (r"\+ 1\b", ""),
    (r"= 0 to", "= 1 to"),
    (r"to %arg3", "to %arg4"),
    (r"step 2", "step 3"),
    (r"arith\.add([if])", r"arith.sub\1"),
    (r"arith\.max", "arith.min"),
    (r"cmpi slt", "cmpi sle"),
    (r"olt", "ogt"),
    (r"%arg0\[", "%arg1["),
    (r"\[(%\w+), (%\w+)\]", r"[\2, \1]"),
    (r"(arith\.\w+) (%\w+), (%\w+) :", r"\1 \3, \2 :"),
    (r"(?m)^ *\w+\.store .*\n", ""),
    (r"(?m)(^ *\w+\.store .*\n)", r"\1\1"),
    (r"affine\.for (%\w+) = (\d+) to (\d+) \{", r"affine.parallel (\1) = (\2) to (\3) {"),
]


@dataclass
class Kernel:
    """A function of three buffers and two sizes. A static one ignores the sizes."""

    name: str
    element: str
    buffer_type: str
    text: str


class Writer:
    def __init__(self, chance: random.Random, element: str, is_static: bool) -> None:
        self.chance, self.element, self.is_static = chance, element, is_static
        shape = f"{SIDE}x{SIDE}" if is_static else chance.choice(["?x?", f"?x{SIDE}"])
        self.types = dict.fromkeys(["%a", "%b", "%c"], f"memref<{shape}x{element}>")
        self.lines: list[str] = []

    def value(self, text: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def place(self, buffer: str, loops: list[str]) -> str:
        indices = self.chance.sample(loops, 2) if len(loops) > 1 else self.chance.sample([loops[0], "0"], 2)
        if self.chance.random() < 0.6:
            indices.sort()
        shifted = [index + self.chance.choice(["", "", "", " + 1"]) for index in indices]
        return f"{buffer}[{', '.join(shifted)}] : {self.types[buffer]}"

    def combine(self, operator: str, left: str, right: str) -> str:
        if operator != "select":
            return self.value(f"arith.{operator} {left}, {right} : {self.element}")
        test = "cmpi slt" if self.element == "i32" else "cmpf olt"
        is_less = self.value(f"arith.{test}, {left}, {right} : {self.element}")
        return self.value(f"arith.select {is_less}, {right}, %three : {self.element}")

    def expression(self, loops: list[str], depth: int) -> str:
        if depth == 0:
            buffer = self.chance.choice([*self.types, "%three"])
            return buffer if buffer == "%three" else self.value(f"affine.load {self.place(buffer, loops)}")
        left, right = self.expression(loops, depth - 1), self.expression(loops, self.chance.randrange(depth))
        return self.combine(self.chance.choice(OPERATORS[self.element]), left, right)

    def statement(self, loops: list[str]) -> None:
        target = self.place(self.chance.choice(list(self.types)), loops)
        value = self.expression(loops, self.chance.randrange(3))
        if self.chance.random() < 0.4:
            value = self.combine(OPERATORS[self.element][0], self.value(f"affine.load {target}"), value)
        self.lines.append(f"affine.store {value}, {target}")

    def nest(self, depth: int, loops: list[str]) -> None:
        variable = f"%i{len(loops)}"
        upper = self.chance.choice(["4", "5", "6", "8"] if self.is_static else ["%n", "%m"])
        self.lines.append(f"affine.for {variable} = {self.chance.choice('0001')} to {upper} {{")
        if depth == 1 or self.chance.random() < 0.15:
            self.statement([*loops, variable])
        if depth > 1:
            self.nest(depth - 1, [*loops, variable])
        self.lines.append("}")

    def temporary(self) -> None:
        own = f"memref<{SIDE}x{SIDE}x{self.element}>"
        self.lines += [f"%t = memref.alloc() : {own}", f"affine.for %i0 = 0 to {SIDE} {{ affine.for %i1 = 0 to {SIDE} {{"]
        self.lines += [f"affine.store %three, %t[%i0, %i1] : {own}", "} }"]
        self.types["%t"] = own


def kernel(chance: random.Random, name: str) -> Kernel:
    element = chance.choice(list(OPERATORS))
    writer = Writer(chance, element, is_static=chance.random() < 0.5)
    buffer_type = writer.types["%a"]
    writer.lines.append(f"%three = arith.constant {'3' if element == 'i32' else '3.0'} : {element}")
    if chance.random() < 0.2:
        writer.temporary()
    for _ in range(chance.choice([1, 1, 2, 2, 3])):
        writer.nest(chance.choice([1, 2, 2, 2, 3]), [])
    arguments = ", ".join(f"{buffer}: {buffer_type}" for buffer in ["%a", "%b", "%c"])
    lines = [f"func.func @{name}({arguments}, %n: index, %m: index) {{", *writer.lines, "return", "}"]
    return Kernel(name, element, buffer_type, "\n".join(lines) + "\n")


def pipeline(chance: random.Random) -> str:
    factor = chance.choice([2, 3, 4])
    on_affine = [
        f"affine-loop-tile{{tile-size={factor}}}",
        f"affine-loop-tile{{tile-size={factor} separate}}",
        f"affine-loop-unroll{{unroll-factor={factor}}}",
        f"affine-loop-unroll-jam{{unroll-jam-factor={factor}}}",
        f"affine-super-vectorize{{virtual-vector-size={factor}}}",
        "affine-data-copy-generate{generate-dma=false fast-mem-space=0}",
        "affine-loop-fusion",
        "affine-loop-fusion{maximal}",
        "affine-loop-coalescing",
        "affine-loop-invariant-code-motion",
        "affine-loop-normalize",
        "affine-parallelize",
        "affine-scalrep",
        "canonicalize",
        "cse",
    ]
    on_scf = ["scf-for-loop-peeling", "scf-for-loop-specialization", "loop-invariant-code-motion", "canonicalize"]
    on_scf += ["int-range-optimizations", "scf-parallel-loop-fusion", "scf-for-to-while", "convert-scf-to-cf"]
    passes = chance.sample(on_affine, chance.choice([1, 1, 2, 3]))
    if chance.random() < 0.3:
        passes += ["lower-affine", *chance.sample(on_scf, chance.randrange(3))]
    return f"builtin.module(func.func({','.join(passes)}))"


def with_slip(chance: random.Random, function: str) -> str:
    """The function with one small change, which may or may not change its meaning."""
    header, body = function.split("\n", 1)
    places = [(found, slip) for pattern, slip in SLIPS for found in re.finditer(pattern, body)]
    if not places:
        return function
    found, slip = chance.choice(places)
    return f"{header}\n{body[: found.start()]}{found.expand(slip)}{body[found.end() :]}"
