"""Compares the hover of every named linalg op with the generic op that mlir-opt makes of it."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# Each op with the ranks of its operands; `s` is a scalar.
PRODUCTS = [
    "dot:1,1,0", "matvec:2,1,1", "vecmat:1,2,1", "matmul:2,2,2", "batch_matvec:3,2,2", "batch_vecmat:2,3,2",
    "batch_matmul:3,3,3", "batch_reduce_matmul:3,3,2", "mmt4d:4,4,4", "batch_mmt4d:5,5,5", "quantized_matmul:2,2,s,s,2",
    "quantized_batch_matmul:3,3,s,s,3", "conv_1d:1,1,1", "conv_2d:2,2,2", "conv_3d:3,3,3", "copy:2,2",
]
# Here the name gives the ranks.
WINDOWED = [
    "conv_1d_ncw_fcw", "conv_1d_nwc_wcf", "conv_2d_nchw_fchw", "conv_2d_nchw_fchw_q", "conv_2d_ngchw_fgchw",
    "conv_2d_ngchw_gfchw", "conv_2d_ngchw_gfchw_q", "conv_2d_nhwc_fhwc", "conv_2d_nhwc_fhwc_q", "conv_2d_nhwc_hwcf",
    "conv_2d_nhwc_hwcf_q", "conv_2d_nhwgc_gfhwc", "conv_2d_nhwgc_gfhwc_q", "conv_3d_ncdhw_fcdhw", "conv_3d_ndhwc_dhwcf",
    "conv_3d_ndhwc_dhwcf_q", "depthwise_conv_1d_ncw_cw", "depthwise_conv_1d_nwc_wc", "depthwise_conv_1d_nwc_wcm",
    "depthwise_conv_2d_nchw_chw", "depthwise_conv_2d_nhwc_hwc", "depthwise_conv_2d_nhwc_hwc_q",
    "depthwise_conv_2d_nhwc_hwcm", "depthwise_conv_2d_nhwc_hwcm_q", "depthwise_conv_3d_ncdhw_cdhw",
    "depthwise_conv_3d_ndhwc_dhwc", "depthwise_conv_3d_ndhwc_dhwcm", "pooling_nchw_max", "pooling_nchw_sum",
    "pooling_ncw_max", "pooling_ncw_sum", "pooling_ndhwc_max", "pooling_ndhwc_min", "pooling_ndhwc_sum",
    "pooling_nhwc_max", "pooling_nhwc_max_unsigned", "pooling_nhwc_min", "pooling_nhwc_min_unsigned",
    "pooling_nhwc_sum", "pooling_nwc_max", "pooling_nwc_max_unsigned", "pooling_nwc_min", "pooling_nwc_min_unsigned",
    "pooling_nwc_sum",
]
UNARY = ["abs", "ceil", "erf", "exp", "floor", "log", "negf", "reciprocal", "round", "rsqrt", "sqrt", "square", "tanh"]
CONVERSIONS = [("i8", "i32"), ("f16", "f32"), ("i8", "f32"), ("f64", "f32"), ("f32", "i16"), ("i32", "i8")]
MAPS = "indexing_maps = [affine_map<(i, j, k) -> (k, i)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]"


def function(op: str, ranks: list[str], elements: list[str], tail: str = "") -> str:
    types = [own if rank == "s" else f"memref<{'?x' * int(rank)}{own}>" for rank, own in zip(ranks, elements, strict=True)]
    names = [f"%arg{n}" for n in range(len(types))]
    arguments = ", ".join(f"{name}: {own}" for name, own in zip(names, types, strict=True))
    operands = f"ins({', '.join(names[:-1])} : {', '.join(types[:-1])}) outs({names[-1]} : {types[-1]})"
    return f"func.func @f({arguments}) {{\nlinalg.{op} {operands} {tail}\nreturn\n}}\n"


def windowed(name: str) -> tuple[str, list[str]]:
    parts = name.removeprefix("depthwise_").split("_")
    if parts[0] == "pooling":
        axes = len(parts[1]) - 2
        ranks: list[int | str] = [axes + 2, axes, axes + 2]
    else:
        axes = int(parts[1][0])
        ranks = [len(parts[2]), len(parts[3]), *["s", "s"] * (parts[-1] == "q"), len(parts[2]) + parts[3].endswith("m")]
    steps = f"strides = dense<{[2, 3, 4][:axes]}> : tensor<{axes}xi64>, dilations = dense<5> : tensor<{axes}xi64>"
    return f"{name} {{{steps}}}", [str(rank) for rank in ranks]


def cases() -> Iterator[str]:
    listed = [(name, ranks.split(",")) for name, ranks in (entry.split(":") for entry in PRODUCTS)]
    for op, ranks in listed + [windowed(name) for name in WINDOWED]:
        for narrow, wide in CONVERSIONS[: 1 if "unsigned" in op else 2]:
            yield function(op, ranks, [narrow] * 2 + [wide] * (len(ranks) - 2) if len(ranks) > 2 else [narrow, wide])
    for narrow, wide in [*CONVERSIONS, ("i1", "i1")]:
        for op in ["matmul", "matmul {cast = #linalg.type_fn<cast_unsigned>}", f"matmul {MAPS}", f"contract {MAPS}"]:
            yield function(op, list("222"), [narrow, narrow, wide])
    kinds = [f"elementwise kind=#linalg.elementwise_kind<{kind}>" for kind in ["add", "max_signed", "min_signed"]]
    for element in ["f32", "i32"]:
        own = ["powf"] if element == "f32" else ["div_unsigned", "elementwise kind=#linalg.elementwise_kind<max_unsigned>"]
        for op in ["add", "sub", "mul", "div", "max", "min", *kinds, *own]:
            yield function(op, list("222"), [element] * 3)
        yield function("select", list("2222"), ["i1"] + [element] * 3)
    for op in UNARY:
        yield function(op, list("22"), ["f32"] * 2)
    yield function("fill", list("s3"), ["f32"] * 2)
    yield function("transpose", list("33"), ["f32"] * 2, "permutation = [1, 2, 0]")
    yield function("broadcast", list("13"), ["f32"] * 2, "dimensions = [0, 2]")
    yield function("reduce { arith.subf }", list("31"), ["f32"] * 2, "dimensions = [0, 2]")
    yield function("reduce { arith.subf {fastmath = #arith.fastmath<fast>} }", list("21"), ["f32"] * 2, "dimensions = [1]")


def expected(generic: str) -> tuple[str, list[str]]:
    """The formula and the kinds of the loops of a generic op, in the words of the hover."""
    maps = re.findall(r"affine_map<\(.*?\) -> \((.*?)\)>", generic)
    types = re.findall(r"%arg\d+: (\w+)", generic.split("{")[0])
    elements = [f"%arg{n}[{own}]" if kind == "memref" else f"%arg{n}" for n, (own, kind) in enumerate(zip(maps, types, strict=False))]
    arguments = re.findall(r"(%\w+):", re.findall(r"\^bb0\((.*)\)", generic)[0])
    terms = dict(zip(arguments, elements, strict=True))
    for result, name, operands in re.findall(r"(%\w+) = \w+\.(\w+) (.*?) :", generic):
        terms[result] = "1" if name == "constant" else f"{name}({', '.join(terms[own] for own in re.findall(r'%[a-z_0-9]+', operands))})"
    formula = terms[re.findall(r"linalg.yield (%\w+)", generic)[0]]
    return f"{elements[-1]} = {formula}", re.findall(r'"(parallel|reduction)"', generic)


def shown(server: str, path: Path, line: int) -> tuple[str, list[str]]:
    hover = subprocess.run([server, "explain", "--format", "markdown", f"{path}:{line}:2"], capture_output=True, text=True, check=False).stdout
    loops = re.findall(r"^\| `(\w+)` \|.*\| (\w+) \|$", hover, re.MULTILINE)
    dims = {name: f"d{n}" for n, (name, _) in enumerate(loops)}
    formula = (hover.split("\n") + [""])[1]
    return re.sub(r"\w+", lambda word: dims.get(word[0], word[0]), formula), [kind for _, kind in loops]


def main(server: str) -> int:
    functions = list(cases())
    command = ["mlir-opt-22", "--split-input-file", "--linalg-generalize-named-ops", "--mlir-print-local-scope"]
    generics = subprocess.run(command, input="// -----\n".join(functions), stdout=subprocess.PIPE, text=True, check=True).stdout
    faults = 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "named.mlir")
        for text, generic in zip(functions, generics.split("// -----"), strict=True):
            path.write_text(text)
            ours, theirs = shown(server, path, 2), expected(generic[generic.index("func.func") :])
            if ours != theirs:
                faults += 1
                print(f"{text}  affine-ls: {ours}\n  mlir-opt:  {theirs}")
    print(f"{len(functions) - faults} of {len(functions)} named ops agree")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
