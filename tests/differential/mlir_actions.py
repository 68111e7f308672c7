"""Applies every code action that affine-ls offers on .mlir files, and has mlir-opt-22 verify each result.

The files are the fixtures, the examples and generated loop nests, each in custom and in generic form. A generated
nest is also unrolled and folded by mlir-opt, so that an action has to keep every value that it computes.
"""

from __future__ import annotations

import argparse
import difflib
import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]
HERE = Path(__file__).parent
URI = "untitled:actions.mlir"
MARKER = re.compile(r"^\s*// -----\s*$", re.MULTILINE)
PLACES = re.compile(r"affine_(?:map|set)<|#\w+|(?:affine|arith|index)\.\w+")
# So many results go to mlir-opt at once; they are tried one by one only if that finds a fault.
BATCH = 50
# Of a large input only a sample of the actions is tried: as many as give this much text.
MOST_BYTES = 8_000_000
UNROLL = "affine-loop-unroll{unroll-factor=-1}"
FOLD = f"--pass-pipeline=builtin.module(func.func({UNROLL},{UNROLL},canonicalize))"


class Server:
    def __init__(self, binary: str) -> None:
        self.process = subprocess.Popen([binary, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.count = 0
        kinds = {"codeActionKind": {"valueSet": ["quickfix", "refactor"]}}
        abilities = {
            "general": {"positionEncodings": ["utf-8"]},
            "textDocument": {"codeAction": {"codeActionLiteralSupport": kinds}},
        }
        self.ask("initialize", {"processId": None, "rootUri": None, "capabilities": abilities})
        self.send({"method": "initialized", "params": {}})

    def send(self, message: Json) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def ask(self, method: str, params: Json) -> list[Json]:
        assert self.process.stdout
        self.count += 1
        self.send({"id": self.count, "method": method, "params": params})
        while True:
            length = int(self.process.stdout.readline().split(b":")[1])
            while self.process.stdout.readline().strip():
                pass
            message = json.loads(self.process.stdout.read(length))
            if message.get("id") == self.count and "method" not in message:
                return list(message["result"] or [])

    def actions(self, text: str) -> Iterator[tuple[str, list[Json]]]:
        """Each distinct action on offer anywhere in the text, as its title and its edits."""
        document = {"uri": URI, "languageId": "mlir", "version": 1, "text": text}
        self.send({"method": "textDocument/didOpen", "params": {"textDocument": document}})
        seen = set()
        for row, line in enumerate(text.split("\n")):
            for place in PLACES.finditer(line.split("//")[0]):
                ends = [len(line[: place.start()].encode()), len(line.encode())]
                start, end = ({"line": row, "character": column} for column in ends)
                where = {"textDocument": {"uri": URI}, "range": {"start": start, "end": end}}
                for action in self.ask("textDocument/codeAction", {**where, "context": {"diagnostics": []}}):
                    edit = action["edit"]
                    edits = edit["changes"][URI] if "changes" in edit else edit["documentChanges"][0]["edits"]
                    if (key := json.dumps(edits)) not in seen:
                        seen.add(key)
                        yield action["title"], edits
        self.send({"method": "textDocument/didClose", "params": {"textDocument": {"uri": URI}}})


def edited(text: str, edits: list[Json]) -> str:
    data = text.encode()
    starts = [0, *(end.end() for end in re.finditer(b"\n", data))]
    spans = [
        [starts[edit["range"][end]["line"]] + edit["range"][end]["character"] for end in ("start", "end")]
        for edit in edits
    ]
    for (start, end), edit in sorted(zip(spans, edits, strict=True), key=lambda pair: pair[0], reverse=True):
        data = data[:start] + edit["newText"].encode() + data[end:]
    return data.decode()


def mlir_opt(text: str, *flags: str) -> subprocess.CompletedProcess[str]:
    command = ["mlir-opt-22", "--allow-unregistered-dialect", "--split-input-file", *flags]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def computed(text: str) -> list[int]:
    """The numbers that reach `test.use` once the loops are unrolled and everything is folded."""
    folded = mlir_opt(text, FOLD).stdout
    return [int(number) for number in re.findall(r'"test\.use"\(%c(-?\d+)', folded)]


def expression(draw: random.Random, names: list[str], depth: int) -> str:
    if depth == 0:
        return draw.choice(names)
    inner, number = expression(draw, names, depth - 1), draw.choice([2, 3, 4, 8])
    if draw.random() < 0.5:
        return f"({inner}) * {number} {draw.choice('+-')} {expression(draw, names, depth - 1)}"
    return f"({inner} + {draw.randrange(4)}) {draw.choice(['floordiv', 'ceildiv', 'mod'])} {number}"


def nest(draw: random.Random) -> str:
    """Two loops around a chain of index ops, with aliases that repeat each other."""
    aliases, ops, values = [], [], ["%i", "%j"]
    for n in range(draw.randint(3, 6)):
        a, b = draw.choice(values[-2:]), draw.choice(values)
        if draw.random() < 0.5:
            literal = f"affine_map<(d0, d1) -> ({expression(draw, ['d0', 'd1'], draw.randint(1, 2))})>"
            aliases += [f"#map{n} = {literal}", f"#again{n} = {literal}"][: draw.randint(1, 2)]
            ops.append(f"%v{n} = affine.apply {draw.choice([literal, aliases[-1].split()[0]])}({a}, {b})")
        else:
            name = draw.choice(
                [
                    "addi",
                    "subi",
                    "muli",
                    "divsi",
                    "remsi",
                    "floordivsi",
                    "ceildivsi",
                    "shli",
                    "shrsi",
                    "andi",
                    "ori",
                    "minsi",
                ]
            )
            right = b if name in ("addi", "subi", "minsi") else f"%c{draw.choice([1, 3, 4, 6])}"
            ops.append(f"%v{n} = arith.{name} {a}, {right} : index")
        values.append(f"%v{n}")
    constants = [f"%c{n} = arith.constant {n} : index" for n in (1, 3, 4, 6)]
    first = draw.choice([0, 0, -2, 4])
    loops = [f"affine.for %i = {first} to {first + 8} step {draw.choice([2, 4])} {{", "affine.for %j = 0 to 3 {"]
    uses = [f'"test.use"({value}) : (index) -> ()' for value in values[-2:]]
    return "\n".join([*aliases, "func.func @nest() {", *constants, *loops, *ops, *uses, "}", "}", "return", "}", ""])


def faults(server: Server, text: str, is_closed: bool, counts: Counter[str]) -> Iterator[str]:
    expected = computed(text) if is_closed else None
    if expected == []:
        yield f"mlir-opt folds nothing in:\n{text}"
    actions = list(server.actions(text))
    actions = random.Random(0).sample(actions, min(len(actions), MOST_BYTES // len(text))) if actions else []
    counts.update(re.sub(r"`#.*?`|\d+", "_", title) for title, _ in actions)
    for start in range(0, len(actions), BATCH):
        results = [(title, edited(text, edits)) for title, edits in actions[start : start + BATCH]]
        together = "\n// -----\n".join(result for _, result in results)
        if mlir_opt(together).returncode == 0 and (expected is None or computed(together) == expected * len(results)):
            continue
        for title, result in results:
            if (run := mlir_opt(result)).returncode:
                yield f"{title}: {run.stderr}\n{changes(text, result)}"
            elif expected is not None and computed(result) != expected:
                yield f"{title}: the values change\n{changes(text, result)}"


def changes(before: str, after: str) -> str:
    return "\n".join(difflib.unified_diff(before.split("\n"), after.split("\n"), n=12, lineterm=""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--count", type=int, default=25, help="how many nests to generate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, help="also use each chunk under this folder that mlir-opt verifies")
    arguments = parser.parse_args()

    draw = random.Random(arguments.seed)
    files = [*sorted(HERE.glob("fixtures/*.mlir")), *sorted(HERE.parent.parent.glob("examples/*.mlir"))]
    inputs = [(path.read_text(), False) for path in files] + [(nest(draw), True) for _ in range(arguments.count)]
    generic = [(mlir_opt(text, "--mlir-print-op-generic"), is_closed) for text, is_closed in inputs]
    if broken := [run.stderr for run, _ in generic if run.returncode]:
        sys.exit(f"mlir-opt refuses an input: {broken[0]}")
    inputs += [(run.stdout, is_closed) for run, is_closed in generic]
    for path in sorted(arguments.folder.rglob("*.mlir")) if arguments.folder else []:
        inputs += [(chunk, False) for chunk in MARKER.split(path.read_text()) if mlir_opt(chunk).returncode == 0]

    server, counts = Server(arguments.binary), Counter[str]()
    found = [fault for text, is_closed in inputs for fault in faults(server, text, is_closed, counts)]
    server.process.kill()
    print(*found[:5], sep="\n\n")
    print(*(f"{count:6} {title}" for title, count in counts.most_common()), sep="\n")
    print(f"{counts.total()} actions on {len(inputs)} inputs, {len(found)} wrong")
    sys.exit(1 if found or not counts else 0)


if __name__ == "__main__":
    main()
