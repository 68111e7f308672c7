"""Runs a case in Halide."""

from __future__ import annotations

import itertools
import os
import re
import signal
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import IO

import halide as hl  # type: ignore[import-untyped]
import numpy as np
from halide_cases import Case
from halide_reference import DEFINITION, Point, Reference, Untyped, source_value
from halide_trace import Store, stores_in


@dataclass
class Run:
    """`verdict` is `ok`, `wrong`, `out-of-bounds` or `bad-factor`."""

    verdict: str
    stores: list[Store] = field(default_factory=list)
    region: list[range] = field(default_factory=list)


@dataclass
class Outcome:
    rejection: str | None = None
    runs: list[Run] = field(default_factory=list)
    runs_at: dict[Point, bool] = field(default_factory=dict)


class Handle:
    """A func or input that is read with round brackets."""

    def __init__(self, target: Untyped) -> None:
        self.target = target

    def __call__(self, *indices: Untyped) -> Untyped:
        return self.target[list(indices)]

    def __getattr__(self, name: str) -> Callable[..., Handle]:
        def call(*arguments: Untyped) -> Handle:
            plain = [own.target if isinstance(own, Handle) else own for own in arguments]
            result = getattr(self.target, name)(*[own.x if isinstance(own, hl.RDom) else own for own in plain])
            is_new = name in ("in_", "clone_in", "rfactor")
            return Handle(result.trace_stores().trace_realizations() if is_new else result)

        return call


class Names(dict[str, Untyped]):
    def __missing__(self, name: str) -> Untyped:
        for home in (hl.TailStrategy, hl.MemoryType, hl.LoopAlignStrategy, hl):
            if hasattr(home, name):
                return getattr(home, name)
        return self.setdefault(name, hl.RVar(name) if name.startswith("r") else hl.Var(name))


def build(case: Case) -> tuple[Untyped, Untyped]:
    """The pipeline and its input."""
    source = hl.ImageParam(hl.UInt(32), case.dimensions, "src")
    names = Names(src=Handle(source), **{name: hl.Param(hl.Int(32), name, own) for name, own in case.params.items()})
    names["Tuple"] = lambda *values: values
    for line in case.definitions:
        if rdom := re.fullmatch(r"rdom (\w+)\((.*)\)", line):
            bounds = eval(rdom[2], {}, names)
            names[rdom[1]] = hl.RDom(list(zip(bounds[::2], bounds[1::2], strict=True)), rdom[1])
        elif definition := DEFINITION.fullmatch(line):
            name, left, op, right = definition.groups()
            func = names.setdefault(name, Handle(hl.Func(name).trace_stores().trace_realizations())).target
            value = f"{name}({left}) {op} ({right})" if op else right
            func[eval(f"[{left}]", {}, names)] = eval(value, {}, names)
        else:
            eval(line, {}, names)
    for line in case.directives:
        # Halide 21 can go wrong when it peels the tail of a blend, which is no fault of the schedule.
        unpeeled = re.sub(r"(Blend\))", r"\1.never_partition_all()", line)
        unpeeled += ".never_partition_all()" * ("Blend" in line and "rfactor" not in line)
        eval(re.sub(r"\.(in|async)\(", r".\1_(", unpeeled), {}, names)
    return hl.Pipeline([names[name].target for name in case.outputs]), source


def buffers(shape: list[range], value: Callable[..., Untyped]) -> list[Untyped]:
    """One for each element of a tuple."""
    values = np.array([value(*reversed(point)) for point in itertools.product(*reversed(shape))], dtype=np.uint32)
    made = []
    for element in np.atleast_2d(values.T):
        made.append(hl.Buffer(hl.UInt(32), [len(side) for side in shape]))
        np.asarray(made[-1])[...] = element.reshape([len(side) for side in reversed(shape)])
        made[-1].set_min([side.start for side in shape])
    return made


def blank_outputs(pipeline: Untyped, shape: list[range]) -> list[Untyped]:
    return buffers(shape, lambda *_: [0xDEAD] * sum(output.outputs() for output in pipeline.outputs()))


def run(pipeline: Untyped, source: Untyped, shape: list[range], trace: IO[bytes], expected: list[Untyped]) -> Run:
    results = blank_outputs(pipeline, shape)
    try:
        source.reset()
        pipeline.infer_input_bounds(blank_outputs(pipeline, shape))
        needed = source.get()
        region = [range(needed.dim(at).min(), needed.dim(at).max() + 1) for at in range(len(shape))]
        if not all(region):
            return Run("wrong" if expected else "ok")
        source.set(*buffers(region, source_value))
        trace.seek(0, os.SEEK_END)
        pipeline.realize(results)
    except hl.HalideError as error:
        return Run("bad-factor" if re.search("fold|allocation bound", str(error).lower()) else "out-of-bounds")
    if not expected:
        return Run("ok")
    is_right = all(np.array_equal(np.asarray(a), np.asarray(b)) for a, b in zip(results, expected, strict=True))
    return Run("ok" if is_right else "wrong", stores_in(trace.read()), region)


def warm_up() -> None:
    """Compiles Halide's runtime, which takes longer than any case, so that forked processes share it."""
    func = hl.Func()
    func[hl.Var()] = 0
    func.compile_jit()


def observe(case: Case, sizes: list[Point]) -> Outcome:
    """Also says whether the pipeline runs at each of `sizes`."""
    # A schedule with `async` can deadlock.
    signal.alarm(60)
    os.environ["HL_NUM_THREADS"] = "1"
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os.dup2(1, 2)
    try:
        pipeline, source = build(case)
        pipeline.compile_jit()
    except hl.HalideError as error:
        return Outcome(rejection=str(error))
    reference = Reference(case)

    def expected(shape: list[range]) -> list[Untyped]:
        return [own for name in case.outputs for own in buffers(shape, reference.names[name])]

    with tempfile.NamedTemporaryFile() as trace:
        os.environ["HL_TRACE_FILE"] = trace.name
        runs = [run(pipeline, source, shape, trace, expected(shape)) for shape in case.shapes]
        ran = {size: run(pipeline, source, [range(side) for side in size], trace, []).verdict for size in sizes}
    return Outcome(None, runs, {size: verdict == "ok" for size, verdict in ran.items()})
