"""Holds the verdicts of `diff` to runs of both versions in mlir-runner-22.

A function that is called `equal` or `rounding` is run before and after, at several sizes, with every access checked.
For one that `differs`, the reproducer is run. A run need not show a race, an uninitialized read, or an access that
MLIR does not check, so those are only counted.
"""

from __future__ import annotations

import argparse
import json
import math
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from diff_kernels import SIDE, Kernel, kernel, pipeline, with_slip

# So many kernels share one pipeline, and one start of each tool.
BATCH = 20
SIZES = [(0, 3), (1, 1), (2, 5), (5, 4), (7, 8), (8, 3), (3, 0), (-1, 2)]
RUNTIME = next(Path("/usr/lib/llvm-22/lib").glob("libmlir_c_runner_utils.so*"))
LOWERING = [
    "--convert-vector-to-scf", "--lower-affine", "--generate-runtime-verification=verbose-level=0",
    "--expand-strided-metadata", "--lower-affine", "--convert-scf-to-cf", "--convert-vector-to-llvm",
    "--convert-to-llvm", "--reconcile-unrealized-casts",
]
UNCHECKED = "differs (out-of-bounds, which MLIR does not check)"
FUNCTION = re.compile(r"(?ms)^  func\.func @(\w+)\(.*?^  \}\n")


def tool(command: list[str], text: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=text, capture_output=True, text=True, timeout=600, check=False)


def execute(program: str, lowering: list[str]) -> subprocess.CompletedProcess[str]:
    lowered = tool(["mlir-opt-22", *lowering], program)
    if lowered.returncode:
        return lowered
    # A failed check aborts, and would lose output that is still in a buffer.
    runner = ["stdbuf", "-oL", "mlir-runner-22", "-O0", "-entry-point-result=void", f"-shared-libs={RUNTIME}"]
    return tool(runner, lowered.stdout)


def aliases_of(module: str) -> str:
    return "".join(re.findall(r"(?m)^#.*\n", module))


def helpers(element: str) -> str:
    """`@fresh` makes a buffer from a seed. `@digest` prints a hash of its bits, and a weighted sum."""
    buffer, is_float = f"memref<{SIDE}x{SIDE}x{element}>", element == "f64"
    return f"""
func.func @fresh_{element}(%seed: index) -> {buffer} {{
  %buffer = memref.alloc() : {buffer}
  affine.for %i = 0 to {SIDE} {{ affine.for %j = 0 to {SIDE} {{
    %k = affine.apply affine_map<(i, j)[s] -> ((i * 173 + j * 59 + s * 101) mod 257 mod 13 - 5)>(%i, %j)[%seed]
    %integer = arith.index_cast %k : index to i32
    %x = {"arith.sitofp %integer : i32 to f64" if is_float else "arith.bitcast %integer : i32 to i32"}
    affine.store %x, %buffer[%i, %j] : {buffer}
  }} }}
  return %buffer : {buffer}
}}
func.func @digest_{element}(%buffer: {buffer}) {{
  %zero = arith.constant 0 : i64
  %none = arith.constant 0.0 : f64
  %prime = arith.constant 1099511628211 : i64
  %decay = arith.constant 0.97 : f64
  %shift = arith.constant 32 : i64
  %all:2 = affine.for %k = 0 to {SIDE * SIDE} iter_args(%hash = %zero, %sum = %none) -> (i64, f64) {{
    %x = affine.load %buffer[%k floordiv {SIDE}, %k mod {SIDE}] : {buffer}
    %bits = {"arith.bitcast %x : f64 to i64" if is_float else "arith.extui %x : i32 to i64"}
    %number = {"math.absf %x : f64" if is_float else "arith.sitofp %x : i32 to f64"}
    %is_nan = arith.cmpf uno, %number, %number : f64
    %plain = arith.select %is_nan, %prime, %bits : i64
    %high = arith.shrui %plain, %shift : i64
    %folded = arith.xori %plain, %high : i64
    %mixed = arith.muli %hash, %prime : i64
    %next = arith.addi %mixed, %folded : i64
    %older = arith.mulf %sum, %decay : f64
    %total = arith.addf %older, %number : f64
    affine.yield %next, %total : i64, f64
  }}
  vector.print %all#0 : i64
  vector.print %all#1 : f64
  memref.dealloc %buffer : {buffer}
  return
}}
"""


def driver(kernels: list[Kernel]) -> str:
    lines = [f"%sizes = arith.constant dense<{[list(pair) for pair in SIZES]}> : vector<{len(SIZES)}x2xindex>"]
    lines += [f"%table = memref.alloca() : memref<{len(SIZES)}x2xindex>", "%c0 = arith.constant 0 : index"]
    lines += [f"vector.transfer_write %sizes, %table[%c0, %c0] : vector<{len(SIZES)}x2xindex>, memref<{len(SIZES)}x2xindex>"]
    for own in kernels:
        static = f"memref<{SIDE}x{SIDE}x{own.element}>"
        lines.append(f"affine.for %turn = 0 to {len(SIZES)} {{")
        lines += [f"%{size} = affine.load %table[%turn, {at}] : memref<{len(SIZES)}x2xindex>" for at, size in enumerate("nm")]
        for at in range(3):
            lines.append(f"%seed{at} = affine.apply affine_map<(t) -> (t * 3 + {at})>(%turn)")
            lines.append(f"%own{at} = func.call @fresh_{own.element}(%seed{at}) : (index) -> {static}")
            lines.append(f"%cast{at} = memref.cast %own{at} : {static} to {own.buffer_type}")
        types = ", ".join([own.buffer_type] * 3)
        lines.append(f"func.call @{own.name}(%cast0, %cast1, %cast2, %n, %m) : ({types}, index, index) -> ()")
        lines += [f"func.call @digest_{own.element}(%own{at}) : ({static}) -> ()" for at in range(3)]
        lines.append("}")
    return helpers("i32") + helpers("f64") + "func.func @main() {\n" + "\n".join(lines) + "\nreturn\n}\n"


def digests(kernels: list[Kernel], definitions: str) -> list[list[str]]:
    """For each kernel, the hashes and sums that it printed. Those after a failed check have none."""
    ran = execute(definitions + driver(kernels), LOWERING)
    if ran.returncode > 0:
        raise RuntimeError(f"the kernels did not compile: {ran.stderr[:2000]}")
    numbers, each = re.findall(r"(?m)^-?(?:[\d.e+-]+|nan|inf)$", ran.stdout), 6 * len(SIZES)
    return [numbers[at * each : (at + 1) * each] for at in range(len(kernels))]


def agree(verdict: str, before: list[str], after: list[str]) -> bool:
    if verdict == "equal" or len(before) != len(after):
        return before[::2] == after[::2]
    sums = [(float(old), float(new)) for old, new in zip(before[1::2], after[1::2], strict=True)]
    return all(math.isclose(old, new, rel_tol=1e-3) or not math.isfinite(old + new) for old, new in sums)


def lowering_of(reproducer: str) -> list[str]:
    (flags,) = re.findall(r"RUN: mlir-opt %s (.*) \\", reproducer)
    return str(flags).split()


def unshown_values(reproducers: dict[str, str]) -> list[str]:
    """Runs the reproducers as one program, and names those whose two versions print the same."""
    if not reproducers:
        return []
    parts = [re.sub(r"#(before|after)_", rf"#\1_{name}_", text).replace("@main", f"@main_{name}") for name, text in reproducers.items()]
    calls = "".join(f"func.call @main_{name}() : () -> ()\n" for name in reproducers)
    ran = execute("".join(parts) + f"func.func @main() {{\n{calls}return\n}}\n", lowering_of(parts[0]))
    pairs = [part.split("after:\n") for part in ran.stdout.split("before:\n")[1:]]
    if ran.returncode or len(pairs) != len(reproducers):
        raise RuntimeError(f"the reproducers did not run: {ran.stderr[:2000]}")
    return [name for name, (before, after) in zip(reproducers, pairs, strict=True) if before == after]


def stops_in_after(reproducer: str) -> bool:
    ran = execute(reproducer, lowering_of(reproducer))
    return ran.returncode < 0 and "after:\nERROR: Runtime op verification failed" in ran.stdout


def escapes_checks(row: dict[str, str], diff: list[str]) -> bool:
    """MLIR's runtime checks skip vector ops, and its folders drop a load whose value is never used."""
    after = Path(diff[-1]).read_text()
    (line,) = re.findall(r"AFTER's line (\d+)", row["message"])
    folded = tool(["mlir-opt-22", "--canonicalize"], after).stdout
    is_gone = "out-of-bounds" not in tool([*diff[:-1], "-", "--function", row["function"]], folded).stdout
    return "vector." in after.splitlines()[int(line) - 1] or is_gone


def transformed(chance: random.Random, kernels: list[Kernel]) -> tuple[str, dict[str, str]]:
    """The aliases, and each function after a pipeline and perhaps a slip. Both are empty if a pass fails."""
    passed = tool(["mlir-opt-22", f"--pass-pipeline={pipeline(chance)}"], "".join(own.text for own in kernels))
    aliases, functions = aliases_of(passed.stdout), {found[1]: found[0] for found in FUNCTION.finditer(passed.stdout)}
    slipped = {name: with_slip(chance, text) for name, text in functions.items() if chance.random() < 0.3}
    chunks = "// -----\n".join(aliases + text for text in slipped.values())
    valid = set(re.findall(r"func\.func @(\w+)", tool(["mlir-opt-22", "--split-input-file"], chunks).stdout))
    return aliases, {name: slipped[name] if name in valid else text for name, text in functions.items()}


def check_batch(binary: str, seed: int, folder: Path, counts: Counter[str]) -> list[str]:
    chance = random.Random(seed)
    kernels = [kernel(chance, f"k{at}") for at in range(BATCH)]
    aliases, functions = transformed(chance, kernels)
    if not functions:
        return []
    (folder / "before.mlir").write_text("".join(own.text for own in kernels))
    (folder / "after.mlir").write_text(aliases + "".join(functions.values()))
    diff = [binary, "diff", "--format", "json", str(folder / "before.mlir"), str(folder / "after.mlir")]
    rows = {row["function"]: row for row in map(json.loads, tool(diff, "").stdout.splitlines())}
    if len(rows) != BATCH:
        return [f"seed {seed}: {len(rows)} rows for {BATCH} functions"]
    wrong, values = [], {}
    for name, row in rows.items():
        reason = row.get("witness", {}).get("reason")
        counts[f"{row['verdict']} ({reason})" if reason else row["verdict"]] += 1
        if reason in ("value", "out-of-bounds"):
            tool([*diff, "--function", name, "--reproducer", str(folder / "reproducer.mlir")], "")
            reproducer = (folder / "reproducer.mlir").read_text()
            if "It prints the element" in reproducer:
                values[name] = reproducer
            elif reason == "out-of-bounds" and escapes_checks(row, diff):
                counts[UNCHECKED] += 1
                counts["differs (out-of-bounds)"] -= 1
            elif reason == "out-of-bounds" and not stops_in_after(reproducer):
                wrong.append(name)
    wrong += unshown_values(values)
    same = [own for own in kernels if rows[own.name]["verdict"] in ("equal", "rounding")]
    before = digests(same, "".join(own.text for own in same))
    after = digests(same, aliases + "".join(functions[own.name] for own in same))
    if not all(len(printed) == 6 * len(SIZES) for printed in before):
        raise RuntimeError(f"seed {seed}: a generated kernel is itself undefined")
    disagreeing = [own.name for own, old, new in zip(same, before, after, strict=True) if not agree(rows[own.name]["verdict"], old, new)]
    return [f"seed {seed}: no run bears out {rows[name]}" for name in wrong + disagreeing[:1]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=60, help="how many kernels to compare")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the files of the last batch")
    arguments = parser.parse_args()
    counts: Counter[str] = Counter()
    faults, seed = 0, arguments.seed
    with tempfile.TemporaryDirectory() as folder:
        while counts.total() < arguments.count and faults < 20:
            for fault in check_batch(arguments.binary, seed, arguments.keep or Path(folder), counts):
                print(fault, flush=True)
                faults += 1
            seed += 1
    print(f"{counts.total()} kernels, {faults} wrong verdicts: {dict(sorted(counts.items()))}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
