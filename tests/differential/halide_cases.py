"""Random pipelines and schedules, as `.affine` text that `halide_oracle` can also read."""

from __future__ import annotations

import random
from dataclasses import dataclass, field

TAILS = ["GuardWithIf", "Predicate", "RoundUp", "ShiftInwards", "PredicateLoads", "PredicateStores"]
BLENDS = ["ShiftInwardsAndBlend", "RoundUpAndBlend"]


@dataclass
class Case:
    """`definitions` and `directives` may use the params `K` and `T`. The output is `out`, and the input is `src`."""

    dimensions: int
    definitions: list[str] = field(default_factory=list)
    directives: list[str] = field(default_factory=list)
    params: dict[str, int] = field(default_factory=dict)
    shapes: list[list[range]] = field(default_factory=list)

    def text(self, shape: list[range] | None) -> str:
        """Without a shape, the output's extents and the params are unknown sizes."""
        if shape is None:
            sizes = ["W", "H"][: self.dimensions]
            head = [f"param {name}" for name in [*sizes, *self.params]]
        else:
            sizes = [f"{side.start}..{side.stop}" for side in shape]
            head = [f"param {name} = {value}" for name, value in self.params.items()]
        lines = [*head, "input src: uint32", *self.definitions, f"output out({', '.join(sizes)})", *self.directives]
        return "\n".join(lines) + "\n"


class Generator:
    def __init__(self, seed: int) -> None:
        self.draw = random.Random(seed)
        self.case = Case(self.draw.choice([1, 2, 2]))
        self.variables = ["x", "y"][: self.case.dimensions]
        self.names = 0

    def chance(self, probability: float) -> bool:
        return self.draw.random() < probability

    def param(self, name: str, probability: float, value: int) -> str:
        if not self.chance(probability):
            return str(value)
        self.case.params.setdefault(name, value)
        return name

    def read(self, source: str, axis: int, index: str) -> str:
        indices = [index.replace("_", own) if at == axis else own for at, own in enumerate(self.variables)]
        return f"{source}({', '.join(indices)})"

    def stencil(self, source: str) -> str:
        axis = self.draw.randrange(self.case.dimensions)
        if len(self.variables) == 2 and self.chance(0.08):
            return f"{source}(y, x) * 3"
        plain = [["_"], ["_", "_ + 1"], ["_ - 1", "_", "_ + 1"], ["_ + 1", "_ + 3"]]
        other = [
            ["2 * _", "2 * _ + 1"],
            ["_ / 2", "(_ + 1) / 2"],
            ["clamp(_ - 1, 0, 6)"],
            ["9 - _", "7 - _"],
            ["_ % 4"],
        ]
        indices = self.draw.choice(plain * 3 + other)
        return " + ".join(f"{2 * at + 3} * {self.read(source, axis, index)}" for at, index in enumerate(indices))

    def update(self, name: str, source: str) -> list[str]:
        """Adds an update, and gives its loops, innermost first."""
        r, here, rest = (
            f"r{name}",
            f"{name}({', '.join(self.variables)})",
            "".join(f", {v}" for v in self.variables[1:]),
        )
        width = self.param("K", 0.15, self.draw.randint(2, 5))
        one, two = (
            f"rdom {r}({self.draw.randint(0, 2)}, {width})",
            f"rdom {r}(0, {width}, 1, {self.draw.randint(2, 3)})",
        )
        window, plane = f"{source}(x + {r}{rest})", f"{source}(x + {r}.x + 2 * {r}.y{rest})"
        both = [f"{r}.x", f"{r}.y"]
        rdom, update, loops = self.draw.choice(
            [
                ("", f"{here} += 1", self.variables),
                ("", f"{here} = {here} * 3 + {source}(x{rest})", self.variables),
                (one, f"{here} += {window}", [r, *self.variables]),
                (one, f"{here} -= {window}", [r, *self.variables]),
                (two, f"{here} += {plane}", both + self.variables),
                (two, f"{here} = max({here}, {plane})", both + self.variables),
                (two, f"{here} = {here} * 3 + {plane}", both + self.variables),
                (two, f"{here} = {plane}", both + self.variables),
                (one, f"{name}({r} + 1{rest}) += {name}({r}{rest})", [r, *self.variables[1:]]),
                (one, f"{name}(2 * {r}{rest}) += {source}({r}{rest})", [r, *self.variables[1:]]),
                (two, f"{name}({r}.x + {r}.y{rest}) += {source}({r}.x{rest})", both + self.variables[1:]),
            ]
        )
        self.case.definitions += [rdom] if rdom else []
        if rdom and self.chance(0.3):
            conditions = [f"{r}.x != 1", f"{r}.x < 3", f"{r}.x % 2 == 0"] + [f"{r}.x <= {r}.y"] * (rdom == two)
            self.case.definitions.append(f"{r}.where({self.draw.choice(conditions)})")
        self.case.definitions.append(update)
        return list(loops)

    def fresh(self, *olds: str) -> str:
        self.names += 1
        return f"{'r' if any(old.startswith('r') for old in olds) else 'w'}{self.names}"

    def tail(self, old: str, is_update: bool) -> str:
        likely = TAILS[:2] if old.startswith("r") else TAILS[:3] + TAILS[4:] + BLENDS if is_update else TAILS + BLENDS
        choices = likely + ["GuardWithIf"] * 2 if self.chance(0.95) else TAILS
        return "" if self.chance(0.3) else f", {self.draw.choice(choices)}"

    def loop_directive(self, loops: list[str], is_update: bool) -> str:
        """Changes `loops` as the directive does."""
        at = self.draw.randrange(len(loops))
        old, factor = loops[at], self.draw.choice([1, 2, 2, 3, 4, 4, 5])
        other = self.draw.choice([name for name in loops if name != old] or [old])
        kind = self.draw.choice(["split"] * 5 + ["mark"] * 4 + ["reorder", "reorder", "fuse", "tile", "rename", "kind"])
        if kind == "mark":
            mark = self.draw.choice(["vectorize", "vectorize", "unroll", "parallel"])
            return f"{mark}({old}, {max(factor, 2)}{self.tail(old, is_update)})"
        if kind == "kind":
            excuse = "atomic()." if is_update and self.chance(0.5) else ""
            return f"{excuse}{self.draw.choice(['parallel', 'parallel', 'unroll', 'serial'])}({old})"
        if kind == "rename":
            loops[at] = self.fresh(old)
            return f"rename({old}, {loops[at]})"
        if kind == "reorder" and other != old:
            return f"reorder({old}, {other})"
        if kind == "fuse" and other != old:
            loops[at] = fused = self.fresh(old, other)
            loops.remove(other)
            return f"fuse({old}, {other}, {fused})"
        if kind == "tile" and other != old:
            loops += [self.fresh(old), self.fresh(other)]
            return f"tile({old}, {other}, {loops[-2]}, {loops[-1]}, {factor}, 2{self.tail(min(old, other), is_update)})"
        loops[at : at + 1] = [self.fresh(old), self.fresh(old)]
        if self.chance(0.1):
            size = self.param("T", 1, factor + 1)
            return f"split({old}, {loops[at + 1]}, {loops[at]}, {size}, {self.draw.choice(TAILS[:3])})"
        return f"split({old}, {loops[at + 1]}, {loops[at]}, {factor}{self.tail(old, is_update)})"

    def func_directive(self) -> str:
        var = self.draw.choice(self.variables)
        return self.draw.choice(
            [
                f"bound({var}, -4, {self.draw.choice([16, 24, 40])})",
                f"align_bounds({var}, {self.draw.choice([2, 4])})",
                f"align_bounds({var}, 4, 1)",
                f"align_extent({var}, {self.draw.choice([2, 3, 4])})",
                f"reorder_storage({', '.join(reversed(self.variables))})"
                if len(self.variables) > 1
                else "compute_root()",
            ]
        )

    def placement(self, consumers: list[tuple[str, list[str]]]) -> list[str]:
        if not consumers or self.chance(0.25):
            return [self.draw.choice(["compute_root()"] * 4 + ["compute_inline()"])]
        consumer, loops = self.draw.choice(consumers)
        at = self.draw.randrange(len(loops))
        placed = [f"compute_at({consumer}, {loops[at]})"]
        if self.chance(0.35) and not self.case.params:
            placed.append(self.draw.choice(["store_root()", f"store_at({consumer}, {self.draw.choice(loops[at:])})"]))
            if self.chance(0.15):
                placed.append(f"fold_storage({self.draw.choice(self.variables)}, {self.draw.choice([2, 3, 8])})")
        return placed

    def generate(self) -> Case:
        funcs = [*["f", "g"][: self.draw.choice([0, 1, 1, 2])], "out"]
        stages: dict[str, list[list[str]]] = {}
        for source, name in zip(["src", *funcs], funcs, strict=False):
            value = self.stencil(source)
            if self.chance(0.08):
                self.case.definitions.append(f"rdom rs{name}(0, 3)")
                value = f"sum({self.read(source, 0, f'_ + rs{name}')})"
            self.case.definitions.append(f"{name}({', '.join(self.variables)}) = {value}")
            stages[name] = [list(self.variables)]
            if self.chance(0.6 if len(funcs) == 1 else 0.25):
                stages[name].append(self.update(name, source))
        consumers: list[tuple[str, list[str]]] = []
        for name in reversed(funcs):
            for stage, loops in enumerate(stages[name]):
                count = self.draw.choice([0, 1, 2, 3, 4] if len(funcs) == 1 else [0, 0, 1, 1, 2])
                chain = self.placement(consumers) if stage == 0 and name != "out" else []
                chain += [self.func_directive()] if stage == 0 and name != "out" and self.chance(0.15) else []
                chain += [self.loop_directive(loops, stage > 0) for _ in range(count)]
                if stage > 0:
                    chain = ["update(0)", *(chain or ["unscheduled()"])]
                self.case.directives += [".".join([name, *chain])] if chain else []
            consumers += [(name, loops) for loops in stages[name]]
        for size in (12, self.draw.randint(5, 11), self.draw.randint(1, 16)):
            starts = [self.draw.choice([0, 0, 0, -2, 1]) for _ in self.variables]
            sizes = [size, size if size == 12 else self.draw.randint(3, 10)]
            self.case.shapes.append([range(start, start + size) for start, size in zip(starts, sizes, strict=False)])
        return self.case
