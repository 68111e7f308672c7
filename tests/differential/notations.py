"""Holds the other notations to the real things: runs the Python and the C, and gives the isl to isl, in both directions."""

from __future__ import annotations

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import islpy as isl

POINTS = list(itertools.product(range(-7, 9, 3), range(-5, 7, 2)))
Values = list[int | None]


def evaluate(binary: str, values: list[str], *options: str) -> list[str]:
    script = "".join(f"show {value}\n" for value in values)
    command = [binary, "eval", "--format", "json", *options, "-"]
    done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    if len(rows) != len(values):
        sys.exit(f"{len(rows)} answers to {len(values)} values: {done.stderr[-500:]}")
    return [row.get("value") or f"error: {row['error']}" for row in rows]


def our_values(binary: str, maps: list[str]) -> list[Values]:
    """The one result of each map at each point, or None outside its domain."""
    answers = evaluate(binary, [f"{one}.compose([{i}, {j}])[0]" for one in maps for i, j in POINTS])
    numbers = [None if answer.startswith("error") else int(answer) for answer in answers]
    return [numbers[start : start + len(POINTS)] for start in range(0, len(numbers), len(POINTS))]


def python_values(lambdas: list[str]) -> list[Values]:
    return [list(itertools.starmap(eval(text), POINTS)) for text in lambdas]


def c_values(expressions: list[str]) -> list[Values]:
    points = ", ".join(f"{{{i}, {j}}}" for i, j in POINTS)
    loops = "".join(f'EACH printf("%ld ", (long)({text})); puts("");\n' for text in expressions)
    each = f"for (int p = 0, i, j; p < {len(POINTS)} && (i = points[p][0], j = points[p][1], 1); p++)"
    source = f"#include <stdio.h>\n#define EACH {each}\nint points[][2] = {{{points}}};\nint main(void) {{\n{loops}}}\n"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "values"
        subprocess.run(["cc", "-w", "-x", "c", "-o", program, "-"], input=source, text=True, check=True)
        lines = subprocess.run([program], capture_output=True, text=True, check=True).stdout.splitlines()
    return [[int(word) for word in line.split()] for line in lines]


def isl_values(text: str) -> Values:
    relation = isl.Map(text)
    images = (relation.intersect_domain(isl.Set(f"{{ [{i}, {j}] }}")).range() for i, j in POINTS)
    return [None if image.is_empty() else image.dim_max_val(0).to_python() for image in images]


def term(rng: random.Random, depth: int, forms: list[str]) -> str:
    """In a form, A and B are terms, K is a small divisor and M any small number."""
    if depth == 0:
        return rng.choice("ij")
    text = rng.choice(forms).replace("K", str(rng.randint(2, 8))).replace("M", str(rng.randint(-9, 9)))
    return text.replace("A", term(rng, depth - 1, forms)).replace("B", term(rng, rng.randrange(depth), forms))


AFFINE = ["(A + B)", "(A - B)", "(A * M)", "(A + M)", "(A floordiv K)", "(A ceildiv K)", "(A mod K)"]
EXTENDED = [*AFFINE, "min(A, B)", "max(A, B)"]
# Most have no brackets of their own, so that precedence is compared too.
SHARED = ["A + B", "A - B", "(A)", "A * M", "- A", "~A", "A % K", "A % -K", "(A >> 2)", "(A << 1)", "A & M", "A | B", "A ^ B"]
PYTHON = [*SHARED, "A // K", "A // -K", "min(A, B)", "(M if A < B <= 3 else K)"]
C = [*SHARED, "A / K", "A / -K", "A < B", "A == B", "!A", "(A && B ? M : K)", "(int)((A) % Ku)"]
DOMAINS = ["", ".on([9, 7])", ".on([-7..9, 0..7])", ".on(affine_set<(i, j) : (i + j >= 0, (i - j) mod 3 == 0)>)"]


def compare(what: str, texts: list[str], ours: list[Values], theirs: list[Values], *, whole: bool) -> Counter[str]:
    """Unless `whole`, a point counts only where we give a value."""
    outcomes: Counter[str] = Counter()
    for text, mine, other in zip(texts, ours, theirs, strict=True):
        agrees = all(a == b or (a is None and not whole) for a, b in zip(mine, other, strict=True))
        outcomes["agree" if agrees else "differ"] += 1
        if not agrees:
            print(f"{what}: {text}\n  affine-ls {mine}\n  reference {other}")
    print(f"{what}: {outcomes['agree']} agree, {outcomes['differ']} differ")
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    binary, rng = options.binary, random.Random(options.seed)

    def terms(forms: list[str], depth: int = 3) -> list[str]:
        return [term(rng, rng.randint(1, depth), forms) for _ in range(options.count)]

    def maps(forms: list[str], depth: int = 3) -> list[str]:
        return [f"affine_map<(i, j) -> ({result})>{rng.choice(DOMAINS)}" for result in terms(forms, depth)]

    outcomes: Counter[str] = Counter()
    written = maps([*EXTENDED, "xor(A, B)"])
    ours = our_values(binary, written)
    for notation, run in (("python", python_values), ("c", c_values)):
        printed = evaluate(binary, written, "--as", notation)
        outcomes += compare(f"{notation} out", printed, ours, run(printed), whole=False)
    written = maps(EXTENDED)
    printed = evaluate(binary, written, "--as", "isl")
    outcomes += compare("isl out", printed, our_values(binary, written), list(map(isl_values, printed)), whole=True)

    lambdas = [f"lambda i, j: {text}" for text in terms(PYTHON)]
    ours = our_values(binary, [f'python("{text}")' for text in lambdas])
    outcomes += compare("python in", lambdas, ours, python_values(lambdas), whole=True)
    texts = [f"0 * i + 0 * j + ({text})" for text in terms(C)]
    ours = our_values(binary, [f'c("{text}")' for text in texts])
    outcomes += compare("c in", texts, ours, c_values(texts), whole=True)

    # What isl itself prints has outputs that constraints define. We may refuse one, but not misread it.
    texts = [str(isl.Map(text)) for text in evaluate(binary, maps(AFFINE, 2), "--as", "isl")]
    answers = evaluate(binary, [f'isl("{text}")' for text in texts])
    read = [text for text, answer in zip(texts, answers, strict=True) if not answer.startswith("error")]
    ours = our_values(binary, [f'isl("{text}")' for text in read])
    outcomes += compare("isl in", read, ours, list(map(isl_values, read)), whole=True)
    print(f"isl in: {len(texts) - len(read)} refused")
    return 1 if outcomes["differ"] or 4 * len(read) < 3 * len(texts) else 0


if __name__ == "__main__":
    sys.exit(main())
