"""Puts generated questions about maps and sets to affine-ls and to isl, and fails if an answer differs."""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import islpy as isl

BATCH = 2000
DIVISORS = (2, 2, 3, 4, 4, 5, 6, 7, 8, 12, 16, 32, 100, 128, 1000, 65537)
EXTENTS = (1, 2, 3, 7, 8, 16, 30, 64, 100, 1024, 1_000_000)


@dataclass(frozen=True)
class Term:
    """One expression, as affine-ls reads it and as isl holds it."""

    text: str
    value: isl.PwAff

    def plus(self, other: Term) -> Term:
        return Term(f"({self.text} + {other.text})", self.value.add(other.value))

    def times(self, factor: int) -> Term:
        return Term(f"({self.text} * {factor})", self.value.scale_val(isl.Val(factor)))

    def floordiv(self, divisor: int) -> Term:
        return Term(f"({self.text} floordiv {divisor})", self.value.scale_down_val(isl.Val(divisor)).floor())

    def ceildiv(self, divisor: int) -> Term:
        return Term(f"({self.text} ceildiv {divisor})", self.value.scale_down_val(isl.Val(divisor)).ceil())

    def mod(self, divisor: int) -> Term:
        return Term(f"({self.text} mod {divisor})", self.value.mod_val(isl.Val(divisor)))

    def least(self, other: Term) -> Term:
        return Term(f"min({self.text}, {other.text})", self.value.min(other.value))

    def greatest(self, other: Term) -> Term:
        return Term(f"max({self.text}, {other.text})", self.value.max(other.value))


@dataclass(frozen=True)
class Domain:
    text: str
    points: isl.Set


@dataclass(frozen=True)
class Question:
    text: str
    answer: str


def spaces(rank: int) -> tuple[isl.Set, list[Term]]:
    universe = isl.Set(f"{{ [{', '.join(f'd{i}' for i in range(rank))}] }}")
    space = isl.LocalSpace.from_space(universe.get_space())
    return universe, [Term(f"d{i}", isl.PwAff.var_on_domain(space, isl.dim_type.set, i)) for i in range(rank)]


SPACES = {rank: spaces(rank) for rank in (1, 2, 3)}


class Generator:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.universe, self.dims = SPACES[rng.choice((1, 2, 2, 3))]
        self.header = f"({', '.join(dim.text for dim in self.dims)})"

    def number(self, value: int) -> Term:
        return Term(str(value), isl.PwAff.val_on_domain(self.universe, isl.Val(value)))

    def divisor(self) -> int:
        return self.rng.choice(DIVISORS)

    def term(self, depth: int) -> Term:
        if depth == 0:
            return self.rng.choice(self.dims)
        inner, rng = self.term(depth - 1), self.rng
        steps: list[Callable[[], Term]] = [
            lambda: inner.times(rng.choice((-1, 1)) * self.divisor()).plus(self.term(rng.randrange(depth))),
            lambda: inner.times(rng.randint(-9, 9) or 1).plus(self.term(rng.randrange(depth))),
            lambda: inner.plus(self.number(rng.randint(-40, 40))),
            lambda: inner.floordiv(self.divisor()),
            lambda: inner.ceildiv(self.divisor()),
            lambda: inner.mod(self.divisor()),
            lambda: inner.least(self.term(0).plus(self.number(rng.randint(-9, 9)))),
            lambda: inner.greatest(self.number(rng.randint(-9, 9))),
        ]
        return rng.choices(steps, (4, 4, 2, 4, 1, 4, 1, 1))[0]()

    def likely_twins(self) -> tuple[Term, Term]:
        """Two sides of an identity, or of something that is nearly one."""
        x, y, m, n = self.term(self.rng.randint(0, 2)), self.term(1), self.divisor(), self.divisor()
        slip = self.number(self.rng.choice((0, 0, 0, 1, -1)))
        pairs: list[Callable[[], tuple[Term, Term]]] = [
            lambda: (x.mod(m * n), x.plus(slip).floordiv(m).mod(n).times(m).plus(x.mod(m))),
            lambda: (x.floordiv(m).plus(y).floordiv(n), x.plus(y.times(m)).plus(slip).floordiv(m * n)),
            lambda: (x.ceildiv(m), x.plus(self.number(m - 1)).plus(slip).floordiv(m)),
            lambda: (x.plus(y).mod(m), x.mod(m * n).plus(y.mod(m + self.rng.randint(0, 1))).mod(m)),
            lambda: (x.least(y).floordiv(m), x.floordiv(m).least(y.plus(slip).floordiv(m))),
            lambda: (x.times(m).plus(y).floordiv(m), x),
            lambda: (x.times(n).floordiv(m), x.times(n * 64 + 1).floordiv(m * 64)),
            lambda: (x, x.plus(y.plus(self.number(n)).mod(m * n + 1).floordiv(m * n))),
        ]
        return self.rng.choice(pairs)()

    def constraints(self, cuts: int, is_bounded: bool) -> list[tuple[Term, bool]]:
        """Each is a term that is at least 0, or that is 0."""
        found = []
        for dim in self.dims if is_bounded else ():
            start = self.rng.choice((0, 0, self.rng.randint(-20, 20)))
            last = self.number(start + self.rng.choice(EXTENTS) - 1)
            found += [(dim.plus(self.number(-start)), False), (last.plus(dim.times(-1)), False)]
        for _ in range(cuts):
            cut = self.term(self.rng.randint(1, 2)).times(self.rng.choice((-1, 1)))
            found.append((cut.plus(self.number(self.rng.randint(-9, 9))), self.rng.random() < 0.25))
        return found

    def domain(self, cuts: int, is_bounded: bool) -> Domain:
        constraints = self.constraints(cuts, is_bounded)
        text = ", ".join(f"{term.text} {'==' if is_zero else '>='} 0" for term, is_zero in constraints)
        sets = (term.value.zero_set() if is_zero else term.value.nonneg_set() for term, is_zero in constraints)
        return Domain(f"affine_set<{self.header} : ({text})>", reduce(isl.Set.intersect, sets, self.universe))

    def usual_domain(self) -> Domain:
        return self.domain(self.rng.choice((0, 0, 1)), self.rng.random() < 0.7)

    def map(self, results: list[Term]) -> str:
        return f"affine_map<{self.header} -> ({', '.join(result.text for result in results)})>"

    def equality(self) -> Question:
        (a, b), domain = self.likely_twins(), self.usual_domain()
        is_equal = a.value.intersect_domain(domain.points).ne_set(b.value).is_empty()
        return Question(f"{self.map([a])}.on({domain.text}) == {self.map([b])}", json.dumps(is_equal))

    def emptiness(self) -> Question:
        domain = self.domain(self.rng.randint(2, 4), self.rng.random() < 0.5)
        return Question(f"{domain.text}.isEmpty()", json.dumps(domain.points.is_empty()))

    def subset(self) -> Question:
        a, b = self.domain(self.rng.randint(0, 2), self.rng.random() < 0.7), self.domain(1, False)
        return Question(f"{a.text}.isSubsetOf({b.text})", json.dumps(a.points.is_subset(b.points)))

    def bounds(self) -> Question:
        result, domain = self.term(self.rng.randint(1, 3)), self.usual_domain()
        if domain.points.is_empty():
            return Question(f"{domain.text}.isEmpty()", "true")
        image = isl.Map.from_pw_aff(result.value.intersect_domain(domain.points)).range()
        low, high = image.dim_min_val(0), image.dim_max_val(0)
        start, end = (str(v.to_python() + past) if v.is_int() else "" for v, past in ((low, 0), (high, 1)))
        return Question(f"{self.map([result])}.on({domain.text}).bounds()", f"[{start}..{end}]")

    def injectivity(self) -> Question:
        results = [self.term(self.rng.randint(0, 2)) for _ in range(self.rng.randint(1, 3))]
        domain = self.usual_domain()
        graph = reduce(isl.Map.flat_range_product, (isl.Map.from_pw_aff(result.value) for result in results))
        is_injective = graph.intersect_domain(domain.points).is_injective()
        return Question(f"{self.map(results)}.on({domain.text}).isInjective()", json.dumps(is_injective))


KINDS = (Generator.equality, Generator.emptiness, Generator.subset, Generator.bounds, Generator.injectivity)


def answers(binary: str, questions: list[Question]) -> list[str]:
    script = "".join(f"show {question.text}\n" for question in questions)
    command = [binary, "eval", "--format", "json", "-"]
    done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    if len(rows) != len(questions):
        sys.exit(f"{len(rows)} answers to {len(questions)} questions: {done.stderr[-500:]}")
    return [row.get("value") or f"error: {row['error']}" for row in rows]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=4000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    rng = random.Random(options.seed)
    outcomes: Counter[str] = Counter()
    for start in range(0, options.count, BATCH):
        size = min(BATCH, options.count - start)
        questions = [kind(Generator(rng)) for kind in rng.choices(KINDS, (4, 2, 1, 1, 1), k=size)]
        for question, answer in zip(questions, answers(options.binary, questions), strict=True):
            outcome = "agree" if answer == question.answer else "unknown" if answer == "unknown" else "differ"
            outcomes[outcome] += 1
            if outcome != "agree":
                print(f"isl says {question.answer}, affine-ls {answer}: {question.text}", flush=True)
        if sys.stderr.isatty():
            print(f"{start + size} of {options.count}", end="\r", file=sys.stderr)
    counts = ", ".join(f"{outcomes[outcome]} {outcome}" for outcome in ("agree", "unknown", "differ"))
    print(f"isl: {options.count} questions, {counts}")
    return 0 if outcomes["agree"] == options.count else 1


if __name__ == "__main__":
    sys.exit(main())
