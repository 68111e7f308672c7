"""Reads the stores out of Halide's binary trace, and compares them with ours."""

from __future__ import annotations

import re
import struct
from collections import Counter
from dataclasses import dataclass

from halide_cases import ORDER

# Size, id, type code, bits, lanes, event, parent, element of the tuple, and number of coordinates.
HEADER = struct.Struct("<IiBBHiiii")
STORE, BEGIN_REALIZATION, BEGIN_PIPELINE = 1, 2, 8


@dataclass
class Store:
    """`changes` if the element is known to have held another value, so that no blend can have masked the store."""

    element: str
    changes: bool


def stores_in(trace: bytes) -> list[Store]:
    """Those of the last run, lane by lane, and of a tuple's first value only."""
    stores: list[Store] = []
    memory: dict[str, dict[str, int]] = {}
    start = 0
    while start < len(trace):
        size, _, _, _, lanes, event, _, value_index, count = HEADER.unpack_from(trace, start)
        packet, start = trace[start + HEADER.size : start + size], start + size
        if event == BEGIN_PIPELINE:
            stores, memory = [], {}
        if event not in (STORE, BEGIN_REALIZATION) or value_index > 0:
            continue
        func = packet[4 * (count + lanes) :].partition(b"\0")[0].decode().partition("$")[0].replace("src_im", "src")
        if event == BEGIN_REALIZATION:
            memory[func] = {}
            continue
        coordinates, values = (
            struct.unpack_from(f"<{count}i", packet),
            struct.unpack_from(f"<{lanes}I", packet, 4 * count),
        )
        before = memory.setdefault(func, {})
        elements = [f"{func}({', '.join(map(str, coordinates[lane::lanes]))})" for lane in range(lanes)]
        # Halide pads a vector to a power of two, which garbles the coordinates after the first.
        if count > lanes and lanes.bit_count() > 1:
            stores += [Store(func, False)] * lanes
            continue
        stores += [Store(own, before.get(own, value) != value) for own, value in zip(elements, values, strict=True)]
        before.update(zip(elements, values, strict=True))
    return stores


def is_within(part: list[str], whole: list[str], is_ordered: bool) -> bool:
    rest = iter(whole)
    return all(store in rest for store in part) if is_ordered else Counter(part) <= Counter(whole)


def are_same_stores(ours: list[str], theirs: list[Store], text: str) -> bool:
    """Ours leave out what a mask covers, and list the lanes of a vector as if they were a loop."""
    is_ordered = "vectorize" not in text and "async" not in text
    garbled = {store.element for store in theirs if "(" not in store.element}

    def legible(element: str) -> str:
        # Halide gives every intermediate of one func the same name.
        element = re.sub(r"_intm_\d+\(", "_intm(", element)
        func = element.partition("(")[0]
        return func if func in garbled else element

    ours, traced = [legible(own) for own in ours], [legible(store.element) for store in theirs]
    certain = traced
    if "Blend" in text:
        certain = [legible(store.element) for store in theirs if store.changes]
    # Masked lanes are traced too. In folded storage they load what another element left, so they seem to change.
    if "PredicateStores" in text or ("Blend" in text and "store_" in text):
        certain = []
    # Halide may skip a producer where a blend masks every use of it.
    last_blended = max(re.findall(r"^(\w+)\..*Blend", text, re.MULTILINE), key=ORDER.index, default=ORDER[0])
    skippable = ORDER[: ORDER.index(last_blended)]
    # So it may the funcs that directives make, whose names have a `_`.
    unskipped = [
        own for own in ours if own.partition("(")[0] not in skippable and not ("Blend" in text and "_" in own)
    ]
    return is_within(certain, ours, is_ordered) and is_within(unskipped, traced, is_ordered)
