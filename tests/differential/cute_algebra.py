"""Works out generated calls of CuTe's algebra with affine-ls and with tensor-layouts, and fails if a result differs.

The two do not refuse the same calls, since tensor-layouts has conditions of its own. Those are counted, and most calls
have to get a result from both.
"""

from __future__ import annotations

import argparse
import json
import math
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tensor_layouts  # type: ignore[import-untyped]

Tree = int | tuple["Tree", ...]

UNARY = ("size", "cosize", "coalesce", "right_inverse", "left_inverse")
DIVIDES = ("composition", "logical_divide", "zipped_divide", "tiled_divide", "flat_divide")
PRODUCTS = ("logical_product", "zipped_product", "tiled_product", "flat_product", "blocked_product", "raked_product")
LEAST_SHARE_COMPARED = 0.8


@dataclass(frozen=True)
class Layout:
    shape: Tree
    stride: Tree


Argument = Layout | int | list[Layout]


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[Argument, ...]

    def __str__(self) -> str:
        return f"{self.function}({', '.join(map(spelled, self.arguments))})"


def printed(tree: Tree) -> str:
    return str(tree) if isinstance(tree, int) else f"({','.join(map(printed, tree))})"


def spelled(argument: Argument) -> str:
    if isinstance(argument, Layout):
        return f"{printed(argument.shape)}:{printed(argument.stride)}"
    return str(argument) if isinstance(argument, int) else f"[{', '.join(map(spelled, argument))}]"


def leaves(tree: Tree) -> list[int]:
    return [tree] if isinstance(tree, int) else [leaf for part in tree for leaf in leaves(part)]


def shaped(tree: Tree, values: Iterator[int]) -> Tree:
    return next(values) if isinstance(tree, int) else tuple(shaped(part, values) for part in tree)


def layout(
    rng: random.Random, rank: int, sizes: tuple[int, ...] = (2, 2, 3, 4, 4, 8), nests: bool = True, gaps: bool = True
) -> Layout:
    """An injective layout, with its modes in any order and some gaps between them. Rank 0 is a single mode."""

    def mode() -> Tree:
        return (rng.choice(sizes), rng.choice(sizes)) if nests and rng.random() < 0.25 else rng.choice(sizes)

    shape = tuple(mode() for _ in range(rank)) if rank else rng.choice(sizes)
    extents = leaves(shape)
    strides, reach = [0] * len(extents), 1
    for position in rng.sample(range(len(extents)), len(extents)):
        strides[position] = reach * (rng.choice((1, 1, 1, 2)) if gaps else 1)
        reach = strides[position] * extents[position]
    return Layout(shape, shaped(shape, iter(strides)))


def generate(rng: random.Random) -> Call:
    function = rng.choice((*UNARY, "complement", *DIVIDES, *PRODUCTS))
    if function in UNARY:
        return Call(function, (layout(rng, rng.randrange(4)),))
    if function == "complement":
        first = layout(rng, rng.randrange(4))
        return Call(function, (first, math.prod(leaves(first.shape)) * rng.choice((1, 2, 3, 8))))
    if function in PRODUCTS:
        # In `blocked_product`, tensor-layouts leaves the gaps of a block empty, where CuTe fills them.
        return Call(function, (layout(rng, 2, gaps=function != "blocked_product"), layout(rng, 2, nests=False)))
    # In `composition`, tensor-layouts keeps the modes that have no tiler, where CuTe drops them.
    first = layout(rng, 2 if function == "composition" else rng.choice((2, 3)), (2, 4, 4, 8))
    if function in ("composition", "logical_divide") and rng.random() < 0.5:
        return Call(function, (first, layout(rng, rng.choice((0, 2)), (2, 4), nests=False)))
    return Call(function, (first, [layout(rng, 0, (2, 4)), layout(rng, 0, (2, 4))]))


def theirs(call: Call) -> str | None:
    def convert(argument: Argument) -> Any:  # noqa: ANN401
        if isinstance(argument, Layout):
            return tensor_layouts.Layout(argument.shape, argument.stride)
        return argument if isinstance(argument, int) else tuple(map(convert, argument))

    function = getattr(tensor_layouts, "compose" if call.function == "composition" else call.function)
    try:
        result = function(*map(convert, call.arguments))
    except ValueError:
        return None
    return spelled(result if isinstance(result, int) else Layout(result.shape, result.stride))


def ours(binary: str, calls: list[Call]) -> list[str | None]:
    script = "".join(f"show {call}\n" for call in calls)
    command = [binary, "eval", "--format", "json", "-"]
    done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    if len(rows) != len(calls):
        sys.exit(f"{len(rows)} answers to {len(calls)} calls: {done.stderr[-500:]}")
    return [row.get("value") for row in rows]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    rng = random.Random(options.seed)
    calls = [generate(rng) for _ in range(options.count)]
    outcomes: Counter[str] = Counter()
    for call, own in zip(calls, ours(options.binary, calls), strict=True):
        other = theirs(call)
        outcome = "refused" if own is None or other is None else "agree" if own == other else "differ"
        outcomes[outcome] += 1
        if outcome == "differ":
            print(f"tensor-layouts says {other}, affine-ls {own}: {call}")
    counts = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in ("agree", "refused", "differ"))
    print(f"tensor-layouts: {options.count} calls, {counts}")
    return 0 if outcomes["differ"] == 0 and outcomes["agree"] >= LEAST_SHARE_COMPARED * options.count else 1


if __name__ == "__main__":
    sys.exit(main())
