"""Random pipelines and schedules, as `.affine` text that `halide_oracle` can also read."""

from __future__ import annotations

import random
from dataclasses import dataclass, field

TAILS = ["GuardWithIf", "Predicate", "RoundUp", "ShiftInwards", "PredicateLoads", "PredicateStores"]
BLENDS = ["ShiftInwardsAndBlend", "RoundUpAndBlend"]
# The names of funcs, producers first.
ORDER = ["src", "f", "h", "g", "out", "aux"]


@dataclass
class Case:
    """`definitions` and `directives` may use the params `K`, `S` and `T`. The input is `src`, and all outputs have one shape."""

    dimensions: int
    outputs: list[str] = field(default_factory=lambda: ["out"])
    definitions: list[str] = field(default_factory=list)
    directives: list[str] = field(default_factory=list)
    params: dict[str, int] = field(default_factory=dict)
    shapes: list[list[range]] = field(default_factory=list)

    def text(self, shape: list[range] | None) -> str:
        """Without a shape, the output's extents and the params are unknown sizes."""
        if shape is None:
            sizes = ["W", "H"][: self.dimensions]
            # `S` only chooses among specializations, and each has conditions of its own.
            head = [f"param {name}" + f" = {self.params.get(name)}" * (name == "S") for name in [*sizes, *self.params]]
        else:
            sizes = [f"{side.start}..{side.stop}" for side in shape]
            head = [f"param {name} = {value}" for name, value in self.params.items()]
        outputs = [f"output {name}({', '.join(sizes)})" for name in self.outputs]
        lines = [*head, "input src: uint32", *self.definitions, *outputs, *self.directives]
        return "\n".join(lines) + "\n"


class Generator:
    def __init__(self, seed: int) -> None:
        self.draw = random.Random(seed)
        self.case = Case(self.draw.choice([1, 2, 2]))
        self.variables = ["x", "y"][: self.case.dimensions]
        self.names = 0
        self.tuples: set[str] = set()

    def chance(self, probability: float) -> bool:
        return self.draw.random() < probability

    def param(self, name: str, probability: float, value: int) -> str:
        if not self.chance(probability):
            return str(value)
        self.case.params.setdefault(name, value)
        return name

    def read(self, source: str, axis: int, index: str) -> str:
        indices = [index.replace("_", own) if at == axis else own for at, own in enumerate(self.variables)]
        return self.element(source, ", ".join(indices))

    def element(self, source: str, indices: str) -> str:
        return f"{source}({indices})" + (f"[{self.draw.randrange(2)}]" if source in self.tuples else "")

    def stencil(self, source: str) -> str:
        axis = self.draw.randrange(self.case.dimensions)
        if len(self.variables) == 2 and self.chance(0.08):
            return f"{self.element(source, 'y, x')} * 3"
        plain = [["_"], ["_", "_ + 1"], ["_ - 1", "_", "_ + 1"], ["_ + 1", "_ + 3"]]
        other = [
            ["2 * _", "2 * _ + 1"],
            ["_ / 2", "(_ + 1) / 2"],
            ["clamp(_ - 1, 0, 6)"],
            ["9 - _", "7 - _"],
            ["_ % 4"],
            [f"clamp(i32(src({', '.join(self.variables)}) % 8), 1, 5)"],
        ]
        indices = self.draw.choice(plain * 3 + other)
        return " + ".join(f"{2 * at + 3} * {self.read(source, axis, index)}" for at, index in enumerate(indices))

    def update(self, name: str, source: str, number: int) -> list[str]:
        """Adds an update, and gives its loops, innermost first."""
        r, here, rest = (
            f"r{name}{'ab'[number]}",
            f"{name}({', '.join(self.variables)})",
            "".join(f", {v}" for v in self.variables[1:]),
        )
        width = self.param("K", 0.15, self.draw.randint(2, 5))
        one, two = (
            f"rdom {r}({self.draw.randint(0, 2)}, {width})",
            f"rdom {r}(0, {width}, 1, {self.draw.randint(2, 3)})",
        )
        point, row, window, plane = (
            self.element(source, index + rest) for index in ("x", f"{r}.x", f"x + {r}", f"x + {r}.x + 2 * {r}.y")
        )
        both = [f"{r}.x", f"{r}.y"]
        of_tuples = [
            (one, f"{here} = Tuple({here}[0] + {window}, max({here}[1], {window}))", [r, *self.variables]),
            (two, f"{here} = Tuple({here}[0] + {plane}, {here}[1] + 1)", both + self.variables),
            (two, f"{here} = Tuple({here}[1], {here}[0] * 3 + {plane})", both + self.variables),
            ("", f"{here} = Tuple({here}[0] + {here}[1], {point})", self.variables),
        ]
        rdom, update, loops = self.draw.choice(
            of_tuples
            if name in self.tuples
            else [
                ("", f"{here} += 1", self.variables),
                ("", f"{here} = {here} * 3 + {point}", self.variables),
                (one, f"{here} += {window}", [r, *self.variables]),
                (one, f"{here} -= {window}", [r, *self.variables]),
                (two, f"{here} += {plane}", both + self.variables),
                (two, f"{here} = max({here}, {plane})", both + self.variables),
                (two, f"{here} = {here} * 3 + {plane}", both + self.variables),
                (two, f"{here} = {plane}", both + self.variables),
                (one, f"{name}({r} + 1{rest}) += {name}({r}{rest})", [r, *self.variables[1:]]),
                (one, f"{name}(2 * {r}{rest}) += {row}", [r, *self.variables[1:]]),
                (two, f"{name}({r}.x + {r}.y{rest}) += {row}", both + self.variables[1:]),
                (one, f"{name}(clamp(i32({row} % 8), 1, 4){rest}) += 1", [r, *self.variables[1:]]),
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
            excuse = self.draw.choice(["", "atomic().", "atomic().", "allow_race_conditions()."]) if is_update else ""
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
            form = self.draw.choice(["tile({}, {}, {}, {}, {}, 2{})", "tile([{}, {}], [{}, {}], [{}, 2]{})"])
            return form.format(old, other, *loops[-2:], factor, self.tail(min(old, other), is_update))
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
        if self.chance(0.4) and not self.case.params:
            placed.append(self.draw.choice(["store_root()", f"store_at({consumer}, {self.draw.choice(loops[at:])})"]))
            if self.chance(0.15):
                placed.append(f"fold_storage({self.draw.choice(self.variables)}, {self.draw.choice([2, 3, 8])})")
        return placed

    def storage_directive(self, consumers: list[tuple[str, list[str]]]) -> str:
        var, (consumer, loops) = self.draw.choice(self.variables), self.draw.choice(consumers)
        hoist = self.draw.choice(["hoist_storage_root()", f"hoist_storage({consumer}, {self.draw.choice(loops)})"])
        return self.draw.choice(
            [
                hoist,
                hoist,
                f"{hoist}.ring_buffer(2).async()",
                "async()",
                f"store_in({self.draw.choice(['Stack', 'Heap', 'Register'])})",
                f"align_storage({var}, 8)",
                f"bound_storage({var}, {self.draw.choice([3, 8, 64])})",
            ]
        )

    def wrapper(self, source: str, reader: str, consumers: list[tuple[str, list[str]]]) -> str:
        forms = ["in()"] if source == "src" else ["in()", f"in({reader})", f"clone_in({reader})"]
        own = [] if source == "src" or self.chance(0.6) else [self.loop_directive(list(self.variables), False)]
        return ".".join([source, self.draw.choice(forms), *self.placement(consumers)[:2], *own])

    def ending(self, source: str, loops: list[str], is_update: bool) -> list[str]:
        """Directives after which the chain no longer schedules the stage itself, or that need its final loops."""
        reductions = [name for name in loops if name.startswith("r")]
        if reductions and self.chance(0.3):
            place = self.draw.choice(["", ".compute_root()", ".compute_root().update().parallel(u)"])
            return [f"rfactor({self.draw.choice(reductions)}, u){place}"]
        if self.chance(0.12):
            self.case.params.setdefault("S", self.draw.randint(1, 2))
            own = list(loops)
            return ["specialize(S == 1)", *(self.loop_directive(own, is_update) for _ in range(2))]
        if self.chance(0.04):
            return [f"prefetch({source}, {self.draw.choice(loops)}, {self.draw.choice(loops)}, 2)"]
        return []

    def define(self, name: str, source: str, update_chance: float, sibling: str | None) -> list[list[str]]:
        """Adds a func, and gives the loops of each of its stages."""
        value = self.stencil(source)
        if sibling:
            value += f" + {self.stencil(sibling)}"
        elif self.chance(0.08):
            self.case.definitions.append(f"rdom rs{name}(0, 3)")
            value = f"sum({self.read(source, 0, f'_ + rs{name}')})"
        elif self.chance(0.12):
            value = f"Tuple({value}, {self.stencil(source)})"
            self.tuples.add(name)
        self.case.definitions.append(f"{name}({', '.join(self.variables)}) = {value}")
        updates = self.draw.choice([1, 1, 1, 2]) if self.chance(update_chance) else 0
        return [list(self.variables), *(self.update(name, source, number) for number in range(updates))]

    def generate(self) -> Case:
        funcs = [*["f", "g"][: self.draw.choice([0, 1, 1, 2])], "out"]
        sources = dict(zip(funcs, ["src", *funcs], strict=False))
        # `h` is a second producer for the func that reads `f`, which may be computed with `f` or slide beside it.
        joining = funcs[1] if len(funcs) > 1 and self.chance(0.35) else None
        sources = {"f": "src", "h": "src", **sources} if joining else sources
        if self.chance(0.15):
            sources["aux"] = self.draw.choice(["src", *funcs])
            self.case.outputs.append("aux")
        update_chance = 0.6 if len(funcs) == 1 else 0.3
        stages = {
            name: self.define(name, source, update_chance, "h" if name == joining else None)
            for name, source in sources.items()
        }
        consumers: list[tuple[str, list[str]]] = []
        beside: list[str] = []
        for name in reversed(stages):
            for stage, loops in enumerate(stages[name]):
                count = self.draw.choice([0, 1, 2, 3, 4] if len(funcs) == 1 else [0, 0, 1, 1, 2])
                is_placed = stage == 0 and name not in self.case.outputs
                chain = self.placement(consumers) if is_placed else []
                if is_placed and name == "h":
                    beside = chain[:2]
                elif is_placed and beside and self.chance(0.75):
                    chain, count = list(beside), count * self.chance(0.3)
                    alignment = self.draw.choice(["", "", ", AlignStart", ", AlignEnd"])
                    chain += [f"compute_with(h, {self.draw.choice(self.variables)}{alignment})"] * self.chance(0.4)
                chain += [self.func_directive()] if is_placed and self.chance(0.15) else []
                chain += [self.storage_directive(consumers)] if is_placed and self.chance(0.15) else []
                chain += [self.loop_directive(loops, stage > 0) for _ in range(count)]
                chain += self.ending(sources[name], loops, stage > 0)
                if stage > 0:
                    chain = [f"update({stage - 1})", *(chain or ["unscheduled()"])]
                self.case.directives += [".".join([name, *chain])] if chain else []
            consumers += [(name, loops) for loops in stages[name] if name not in ("aux", "h")]
            if name != "aux" and self.chance(0.12):
                self.case.directives.append(self.wrapper(sources[name], name, consumers))
        for size in (12, self.draw.randint(5, 11), self.draw.randint(1, 16)):
            starts = [self.draw.choice([0, 0, 0, -2, 1]) for _ in self.variables]
            sizes = [size, size if size == 12 else self.draw.randint(3, 10)]
            self.case.shapes.append([range(start, start + size) for start, size in zip(starts, sizes, strict=False)])
        return self.case
