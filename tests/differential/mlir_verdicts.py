"""Compares the verdicts on generated loop nests and GPU kernels with those that enumeration gives.

Each nest is judged as written, in generic form, and after `--lower-affine`. An `unknown` counts as a difference.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise, product
from typing import Any

import mlir_nests as nests
from mlir_nests import Access, Barrier, Event, Loop, Nest

Json = dict[str, Any]
FORMS = {"as written": None, "generic": "--mlir-print-op-generic", "lowered": "--lower-affine"}
# The sizes at which a nest on a buffer of any size is run: several times the largest tile.
SIZES = range(22)


def output(command: list[str], text: str) -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False, timeout=300)
    if done.returncode:
        sys.exit(f"{' '.join(command)} ended with {done.returncode}:\n{done.stderr}{done.stdout[-2000:]}")
    return done.stdout


def meetings(events: Iterable[Event]) -> Iterator[tuple[Event, Event]]:
    """Each two events on one element, with a write among them."""
    by_element = defaultdict(list)
    for event in events:
        by_element[event.element].append(event)
    for group in by_element.values():
        yield from ((a, b) for a, b in combinations(group, 2) if a.access.writes or b.access.writes)


def carrier(a: Event, b: Event) -> Loop | None:
    """The loop of which the two are different iterations, in one iteration of those around it."""
    for (loop, at), (other, other_at) in zip(a.iteration, b.iteration, strict=False):
        if loop is not other or at != other_at:
            return loop if loop is other else None
    return None


def threads_race(nest: Nest) -> bool:
    by_element = defaultdict(set)
    for block, thread in product(range(nests.BLOCKS), range(nests.THREADS)):
        phase = 0
        for event in nests.run(nest.nodes, {"bx": block, "tx": thread, "n": 0}):
            if isinstance(event, Barrier):
                phase += 1
            else:
                owner = block if event.access.view is nests.SHARED else None
                by_element[owner, event.element].add((block, thread, phase, event.access.writes))
    pairs = (pair for group in by_element.values() for pair in combinations(group, 2))
    return any((a[3] or b[3]) and (a[0] != b[0] or (a[1] != b[1] and a[2] == b[2])) for a, b in pairs)


class Truth:
    def __init__(self, nest: Nest) -> None:
        self.loops = [node for node in nests.walk(nest.nodes) if isinstance(node, Loop)]
        self.accesses = [node for node in nests.walk(nest.nodes) if isinstance(node, Access)]
        self.is_kernel = nest.family == "kernel"
        sizes = [] if self.is_kernel else SIZES if nest.family == "dynamic" else [0]
        self.runs = {n: [e for e in nests.run(nest.nodes, {"n": n}) if isinstance(e, Event)] for n in sizes}
        # An index past the end of a row has no meaning, so neither have the dependences of its nest.
        self.is_defined = nest.family != "static" or all(event.is_in_bounds for event in self.runs[0])
        self.pairs = [pair for events in self.runs.values() for pair in meetings(events)]
        self.carriers = {carrier(a, b) for a, b in self.pairs}
        is_racy = any(loop.is_parallel and loop in self.carriers for loop in self.loops)
        self.races = threads_race(nest) if self.is_kernel else is_racy

    def in_bounds(self, access: Access) -> dict[int, bool]:
        """For each size at which the access runs."""
        own = {n: [e.is_in_bounds for e in events if e.access is access] for n, events in self.runs.items()}
        return {n: all(each) for n, each in own.items() if each}


def bounds_fault(row: Json, truth: dict[int, bool]) -> str | None:
    verdict, is_right = row["bounds"], False
    if verdict == "safe":
        is_right = all(truth.values())
    elif verdict == "out-of-bounds":
        is_right = bool(truth) and not any(truth.values())
    elif verdict == "conditional":
        is_right = not all(truth.values())
        # The size is `%n`, or what mlir-opt renames it to. Any other name is a loop, which has no one value.
        condition = re.sub(r"%dim\b|dim\(%\w+, 0\)", "%n", row["condition"])
        if len(set(re.findall(r"%\w+", condition))) == 1 and "%i" not in condition and "%arg" not in condition:
            holds = {n: bool(nests.value(re.sub(r"%\w+", "n", condition), {"n": n})) for n in truth}
            is_right &= holds == truth if row["necessary"] else all(truth[n] for n in truth if holds[n])
    return None if is_right else f"{row}, but by size, it is in bounds: {truth}"


def faults(truth: Truth, rows: list[Json], codes: set[str], tally: Counter[str]) -> Iterator[str]:
    if truth.is_defined:
        tally["races" if truth.races else "race-free"] += 1
        if truth.races != ("race" in codes):
            yield f"a race: {truth.races}, but the findings are {sorted(codes)}"
    if truth.is_kernel:
        return
    loads_and_stores = (row for row in rows if row["kind"] == "access" and row["op"] != "memref.subview")
    for row, access in zip(loads_and_stores, truth.accesses, strict=True):
        tally[row["bounds"]] += 1
        yield from filter(None, [bounds_fault(row, truth.in_bounds(access))])
    for row, loop in zip((row for row in rows if row["kind"] == "loop"), truth.loops, strict=True):
        if truth.is_defined:
            tally["parallel" if row["parallel"] else "serial"] += 1
            if row["parallel"] != (loop not in truth.carriers):
                yield f"{row}, but parallel is {loop not in truth.carriers}"
            elif (distance := row.get("dependence", {}).get("distance")) is not None:
                ends = (pair for pair in truth.pairs if carrier(*pair) is loop)
                if distance * loop.step not in {dict(b.iteration)[loop] - dict(a.iteration)[loop] for a, b in ends}:
                    yield f"{row}, but no two accesses meet at that distance"


def order_faults(binary: str, nest: Nest, truth: Truth, tally: Counter[str]) -> Iterator[str]:
    """Compares the hover on the outermost loop of a perfect nest with what each interchange does to the dependences."""
    loops = truth.loops
    if len(loops) < 2 or any(outer.body != [inner] for outer, inner in pairwise(loops)):
        return
    text = nest.text("f")
    line = next(n for n, own in enumerate(text.splitlines(), 1) if own.startswith(("affine.for", "affine.par")))
    hover = output([binary, "explain", "--language", "mlir", "--format", "markdown", "--", f"-:{line}:2"], text)
    legal = "".join(re.findall(r"Legal interchanges: .*", hover))
    steps = {tuple(y - x for (_, x), (_, y) in zip(a.iteration, b.iteration, strict=True)) for a, b in truth.pairs}
    is_free = "interchanged in any way" in hover
    if is_free != all(min(step) >= 0 for step in steps):
        yield f"the dependences have the distances {sorted(steps)}, but the hover says\n{hover}"
    for outer, inner in combinations(range(len(loops)), 2):
        order = [{outer: inner, inner: outer}.get(level, level) for level in range(len(loops))]
        is_legal = all([step[level] for level in order] >= [0] * len(loops) for step in steps)
        tally["legal interchanges" if is_legal else "illegal interchanges"] += 1
        if is_legal != (is_free or f"`%i{outer}` with `%i{inner}`" in legal):
            yield f"swapping %i{outer} and %i{inner} is legal: {is_legal}, but the hover says\n{hover}"


def verdicts(binary: str, text: str) -> list[tuple[list[Json], set[str]]]:
    """The rows of `analyze` and the codes of `check`, for each function."""
    starts = [n for n, line in enumerate(text.splitlines(), 1) if re.match(r'\s*"?func\.func', line)]
    found: list[tuple[list[Json], set[str]]] = [([], set()) for _ in starts]
    for command in (["analyze"], ["check", "--language", "mlir"]):
        for row in map(json.loads, output([binary, *command, "--format", "json", "-"], text).splitlines()):
            if position := sum(start <= row["line"] for start in starts):
                rows, codes = found[position - 1]
                if "code" in row:
                    codes.add(row["code"])
                else:
                    rows.append(row)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=120)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    makers = [nests.static_nest, nests.static_nest, nests.dynamic_nest, nests.kernel]
    cases = [makers[n % len(makers)](rng) for n in range(arguments.count)]
    truths, tally, wrong = [Truth(nest) for nest in cases], Counter[str](), 0
    text = "".join(nest.text(f"f{n}") for n, nest in enumerate(cases))
    for form, option in FORMS.items():
        judged = verdicts(arguments.binary, output(["mlir-opt-22", option], text) if option else text)
        for nest, truth, (rows, codes) in zip(cases, truths, judged, strict=True):
            found = list(faults(truth, rows, codes, tally))
            if option is None and truth.is_defined and not truth.is_kernel:
                found += order_faults(arguments.binary, nest, truth, tally)
            if found:
                wrong += 1
                print(f"{form}:", *found, nest.text("f"), sep="\n")
    print(f"{len(cases)} nests in {len(FORMS)} forms, {wrong} with differences:", end=" ")
    print(", ".join(f"{count} {what}" for what, count in sorted(tally.items())))
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
