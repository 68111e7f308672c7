"""Compares affine-ls with Halide 21 on random schedules: verdicts, input regions, stores and `requires` conditions."""

from __future__ import annotations

import argparse
import json
import multiprocessing
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

from halide_cases import Case, Generator
from halide_oracle import Outcome, Run, observe, warm_up
from halide_reference import Point
from halide_trace import are_same_stores

RUN_TIME_ERRORS = {"out-of-bounds", "changes-result", "bad-factor"}


class Product:
    def __init__(self, binary: str, folder: str) -> None:
        self.binary, self.path = binary, Path(folder, "case.affine")

    def lines(self, text: str, *arguments: str) -> list[str]:
        self.path.write_text(text)
        done = subprocess.run(
            [self.binary, *arguments, self.path], capture_output=True, text=True, timeout=60, check=False
        )
        if done.returncode > 1 or done.returncode < 0:
            raise RuntimeError(f"`{arguments[0]}` ended with {done.returncode}: {done.stderr}\n{text}")
        return done.stdout.splitlines()

    def findings(self, text: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in self.lines(text, "check", "--format", "json")]

    def codes(self, text: str) -> set[str]:
        return {row["code"] for row in self.findings(text)}

    def errors(self, text: str) -> set[str]:
        return {row["code"] for row in self.findings(text) if row["severity"] == "error"}


def sizes_to_try(case: Case) -> list[Point]:
    """Every size up to past the largest factor, along each axis, so both sides of each condition are seen."""
    along = [(size, 12) for size in range(1, 14)] + [(12, size) for size in range(1, 12)]
    return sorted({size[: case.dimensions] for size in along})


def outcome_of(case: Case) -> Outcome | None:
    """`None` if Halide crashes or reports a fault of its own. Each case gets a process, so that one cannot spoil another."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            outcome = pool.submit(observe, case, sizes_to_try(case)).result()
        except BrokenProcessPool:
            return None
    return None if re.search("nternal|is somehow in", outcome.rejection or "") else outcome


def compare_run(product: Product, case: Case, shape: list[range], run: Run) -> str:
    """A word for agreement, or a sentence for a difference."""
    text = case.text(shape)
    errors = product.errors(text)
    region = product.lines(f"{text}show src.region()\n", "eval")[0]
    if run.verdict in ("out-of-bounds", "bad-factor"):
        return (
            run.verdict if errors & {"out-of-bounds", "bad-factor"} else f"Halide says {run.verdict}, we say {errors}"
        )
    if run.verdict == "wrong" and not errors and product.codes(text) & {"result-unproved", "possible-race"}:
        return "wrong-and-doubted"
    if run.verdict == "wrong" and not errors and re.search("allow_race_conditions.*vectorize", text):
        return "permitted-race"
    # Junk may happen to equal the right value, or be at a place that nothing reads.
    if errors != ({"changes-result"} if run.verdict == "wrong" else set()):
        return f"Halide's result is {run.verdict}, we say {errors}"
    ours = [range(int(start), int(end)) for start, end in re.findall(r"(-?\d+)\.\.(-?\d+)", region)]
    if len(ours) != len(run.region) or any(
        a.start < b.start or a.stop > b.stop for a, b in zip(ours, run.region, strict=True)
    ):
        return f"Halide needs {run.region}, we say {region}"
    # Where a histogram stores depends on data.
    if not re.search(r"^\w+\(clamp", text, re.MULTILINE) and "// not exact" not in "".join(product.lines(text, "lower")):
        stores = product.lines(text, "lower", "--format", "stores")
        if not are_same_stores(stores, run.stores, text):
            return f"Halide makes {len(run.stores)} stores, we list {len(stores)}, or others"
    return run.verdict if ours == run.region else "wider-box-in-halide"


def compare_conditions(product: Product, case: Case, runs_at: dict[Point, bool]) -> str:
    findings = product.findings(case.text(None))
    stated = [re.match(r"this (runs|is sure to run) only if `(.*?)`", row["message"]) for row in findings]
    conditions = [(found[2], found[1] == "runs") for found in stated if found]
    conditions += [("0", False) for row in findings if row["message"].startswith("this may not run")]
    never_runs = any(row["code"] in ("out-of-bounds", "bad-factor") for row in findings)
    for size, runs in runs_at.items():
        names = {"W": size[0], "H": size[-1], **case.params}
        python = [(own.replace("&&", "and").replace("||", "or"), is_exact) for own, is_exact in conditions]
        failed = [
            is_exact for own, is_exact in python if not eval(own.replace("mod", "%").replace("floordiv", "//"), names)
        ]
        if (runs and (never_runs or any(failed))) or (not runs and not never_runs and not failed):
            return f"at {size} Halide {'runs' if runs else 'fails'}, and we require {conditions or not never_runs}"
    return "conditions" if conditions else "no-conditions"


def compare(product: Product, case: Case, outcome: Outcome) -> Iterator[tuple[str, str]]:
    """Each comparison's result, with the text that it was made on."""
    errors = product.errors(case.text(None))
    if outcome.rejection is not None:
        is_doubted = "may-not-compile" in product.codes(case.text(None))
        is_refused = is_doubted or (errors - {"out-of-bounds", "changes-result"} and "syntax" not in errors)
        yield (
            "rejected" if is_refused else f"Halide refuses it ({outcome.rejection[:300]}), we say {errors}",
            case.text(None),
        )
    elif errors == {"race"} and any(run.verdict == "wrong" for run in outcome.runs):
        # Halide misses a race in a specialization, and then computes wrong values.
        yield "wrong", case.text(None)
    elif errors - RUN_TIME_ERRORS:
        yield f"Halide accepts it, we say {errors}", case.text(None)
    else:
        for shape, run in zip(case.shapes, outcome.runs, strict=True):
            yield compare_run(product, case, shape, run), case.text(shape)
        yield compare_conditions(product, case, outcome.runs_at), case.text(None)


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
            case = Generator(seed).generate()
            outcome = outcome_of(case)
            for result, text in compare(product, case, outcome) if outcome else [("fault-in-halide", "")]:
                tally["DIFFERENT" if " " in result else result] += 1
                if " " in result:
                    print(f"--seed {seed}: {result}\n{text}")
                    break
    print(", ".join(f"{count} {result}" for result, count in tally.most_common()))
    return int("DIFFERENT" in tally)


if __name__ == "__main__":
    sys.exit(main())
