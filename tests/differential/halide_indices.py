"""Compares affine-ls with Halide 21 on random indices over the built-in functions and types: verdicts and boxes."""

from __future__ import annotations

import argparse
import itertools
import multiprocessing
import os
import random
import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass

import halide as hl  # type: ignore[import-untyped]
from halide_oracle import Handle, warm_up
from halide_reference import Untyped
from halide_schedules import Product

SIZE = 12
TYPES = {"u8": "uint8", "i8": "int8", "u16": "uint16", "i16": "int16", "u32": "uint32", "i32": "int32", "f32": "float"}
INTEGERS = [name for name in TYPES if name != "f32"]
NARROWER = {"u16": "u8", "i16": "i8", "u32": "u16", "i32": "i16"}

# In a form, A and B are operands of the result's type, K is a small number, C the same with that type, and T a condition.
OF_ANY = ["(A + B)", "(A - B)", "(A * K)", "(A * B)", "(A / K)", "(A % K)", "(A + K)", "min(A, B)", "max(A, B)"]
OF_ANY += ["min(A, C)", "max(A, C)", "clamp(A, 1, 40)", "clamp(A, 0, 9)", "select(T, A, B)", "likely(A)"]
OF_INTEGERS = ["(A >> 1)", "(A << 2)", "(A & 7)", "(A & 5)", "(A & B)", "(A | K)", "(A ^ K)", "(~A)", "(A / B)", "(A % B)"]
OF_INTEGERS += [f"{name}(A)" for name in ("popcount", "count_leading_zeros", "count_trailing_zeros")]
OF_INTEGERS += [f"{name}(A, C)" for name in ("div_round_to_zero", "mod_round_to_zero")]
OF_INTEGERS += [f"{name}(A, B)" for name in ("saturating_add", "saturating_sub", "halving_add", "halving_sub")]
OF_INTEGERS += ["rounding_halving_add(A, B)", "rounding_shift_right(A, 2)", "rounding_shift_left(A, 1)"]
OF_INTEGERS += ["mul_shift_right(A, B, 4)", "rounding_mul_shift_right(A, B, 4)", "lerp(A, B, 0.5)", "mux(x % 2, [A, B])"]
OF_FLOATS = [f"{name}(A)" for name in ("floor", "ceil", "round", "trunc", "abs", "sin", "atan")]
OF_FLOATS += ["sqrt(abs(A))", "exp(clamp(A, 0, 3))", "(A * 0.5)", "lerp(A, B, 0.25)", "pow(A, 2)", "absd(A, B)"]
# Here A and B have half the width.
WIDENING = ["widening_add(A, B)", "widening_mul(A, B)", "widening_shift_left(A, 2)"]


@dataclass
class IndexCase:
    """`out` reads `table` at `index`, which may read `g`. That has the value `helper`."""

    index: str
    helper: str
    is_helper_stored: bool

    def text(self) -> str:
        inputs = [f"input in_{name}: {spelling}" for name, spelling in TYPES.items()]
        lines = ["input table", *inputs]
        lines += [f"g(x) = {self.helper}"] if "g(" in self.index.replace("log(", "") else []
        lines += [f"out(x) = table({self.index})", f"output out({SIZE})"]
        lines += ["g.compute_root()"] if self.is_helper_stored and any(own.startswith("g(") for own in lines) else []
        return "\n".join(lines) + "\n"


class IndexGenerator:
    def __init__(self, seed: int) -> None:
        self.draw = random.Random(seed)
        self.has_helper = False
        # Halide simplifies `a / a`, so no two reads are alike.
        self.offsets = itertools.count()

    def leaf(self, kind: str) -> str:
        if kind == "i32" and self.has_helper and self.draw.random() < 0.3:
            return "g(x)"
        variable = self.draw.choice(["x", "x", "(x - 4)"])
        return self.draw.choice([f"in_{kind}(x + {next(self.offsets)})", variable if kind == "i32" else f"{kind}({variable})"])

    def value(self, kind: str, depth: int) -> str:
        if depth == 0:
            return self.leaf(kind)
        operands, chance = kind, self.draw.random()
        if chance < 0.2:
            operands = self.draw.choice(list(TYPES))
            form = self.draw.choice([f"{kind}(A)", f"{kind}(A)", f"{kind}_sat(A)" if kind != "f32" else "f32(A)"])
        elif chance < 0.27 and kind in NARROWER:
            operands, form = NARROWER[kind], self.draw.choice(WIDENING)
        elif chance < 0.36 and kind.startswith("u"):
            operands, form = "i" + kind[1:], self.draw.choice(["abs(A)", "absd(A, B)"])
        else:
            form = self.draw.choice(OF_ANY + (OF_FLOATS if kind == "f32" else OF_INTEGERS))
        number = self.draw.choice([2, 3, 4])
        parts = {
            "A": self.value(operands, depth - 1),
            "B": self.value(operands, self.draw.randrange(depth)),
            "K": str(number),
            "C": f"{kind}({number})",
            "T": self.draw.choice(["x > 3", "in_u8(x) > 3"]),
        }
        return re.sub(r"\b[ABKCT]\b", lambda found: parts[found[0]], form)

    def generate(self) -> IndexCase:
        helper = self.value("i32", self.draw.randint(1, 2))
        self.has_helper = True
        index = self.value(self.draw.choice([*TYPES, "i32", "i32"]), self.draw.randint(1, 2))
        return IndexCase(f"i32({index})" if self.draw.random() < 0.8 else index, helper, self.draw.random() < 0.5)


def observe(case: IndexCase) -> range | str:
    """The box of the table, or why Halide refuses the pipeline."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(1, 2)
    names: dict[str, Untyped] = {name: getattr(hl, name) for name in dir(hl)}
    for name in TYPES:
        kind = names[name](0).type()
        names[f"in_{name}"] = Handle(hl.ImageParam(kind, 1, f"in_{name}"))
        names[f"{name}_sat"] = lambda value, kind=kind: hl.saturating_cast(kind, value)
    x, table, helper, out = hl.Var("x"), hl.ImageParam(hl.Int(32), 1, "table"), hl.Func("g"), hl.Func("out")
    names.update(x=x, g=Handle(helper))
    try:
        helper[x] = eval(case.helper, {}, names) if "\ng(" in case.text() else x
        out[x] = table[eval(case.index, {}, names)]
        if case.is_helper_stored:
            helper.compute_root()
        pipeline = hl.Pipeline(out)
        pipeline.compile_jit()
        pipeline.infer_input_bounds([hl.Buffer(hl.Int(32), [SIZE])])
    except hl.HalideError as error:
        return "too large" if re.search("exceeds|maximum|overflow|nternal", str(error)) else str(error)
    except ValueError:
        return "too large"
    side = table.get().dim(0)
    return range(side.min(), side.max() + 1) or "too large"


def compare(product: Product, case: IndexCase) -> str:
    """A word for agreement, or a sentence for a difference."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            theirs = pool.submit(observe, case).result()
        except (BrokenProcessPool, MemoryError):
            return "fault-in-halide"
    if theirs == "too large":
        return "fault-in-halide"
    errors = product.errors(case.text())
    if isinstance(theirs, str):
        is_refused = errors and errors <= {"type", "unbounded-index"}
        return "rejected" if is_refused else f"Halide refuses it ({theirs[:120]!r}), we say {errors}"
    if errors:
        return f"Halide needs {theirs}, we say {errors}"
    region = product.lines(f"{case.text()}show table.region()\n", "eval")[0]
    if not (ends := re.fullmatch(r"\[(-?\d+)\.\.(-?\d+)\]", region)):
        return "box-unknown"
    ours = range(int(ends[1]), int(ends[2]))
    if ours.start < theirs.start or ours.stop > theirs.stop:
        return f"Halide needs {theirs}, we say {region}"
    return "same-box" if ours == theirs else "wider-box-in-halide"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tally = Counter[str]()
    warm_up()
    with tempfile.TemporaryDirectory() as folder:
        product = Product(options.binary, folder)
        for seed in range(options.seed, options.seed + options.count):
            case = IndexGenerator(seed).generate()
            result = compare(product, case)
            tally["DIFFERENT" if " " in result else result] += 1
            if " " in result:
                print(f"--seed {seed}: {result}\n{case.text().split(chr(10), len(TYPES) + 1)[-1]}")
    print(", ".join(f"{count} {result}" for result, count in tally.most_common()))
    return int("DIFFERENT" in tally)


if __name__ == "__main__":
    sys.exit(main())
