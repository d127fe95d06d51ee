"""The report's pictures, as SVG: the graph of stages, and each rank's timeline."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from firesteel.reporting.markup import Markup, element

Stage = Mapping[str, Any]

_COLOURS = ("#4477aa", "#228833", "#ccbb44", "#66ccee", "#aa3377", "#ee8866")
_BOX_WIDTH, _BOX_HEIGHT, _GAP, _BOX_CHARACTERS = 230, 46, 36, 28
_LABELS, _WIDTH, _TICKS = 60, 1000, 5


def _colour(stage: Stage) -> str:
    return _COLOURS[stage["id"] % len(_COLOURS)]


def stage_graph(stages: Sequence[Stage]) -> Markup:
    """Each stage lies to the right of those whose results it reads."""
    makers: dict[int, tuple[int, int]] = {}
    heights: dict[int, int] = defaultdict(int)
    lines, boxes = [], []
    for stage in stages:
        sources = [makers[node] for node in stage["reads"] if node in makers]
        column = max([column + 1 for column, _ in sources], default=0)
        row = max(heights[column], min([row for _, row in sources], default=0))
        heights[column] = row + 1
        x, y = _corner(column, row)
        for left, top in (_corner(*source) for source in sources):
            start, end = (left + _BOX_WIDTH, top + _BOX_HEIGHT // 2), (x, y + _BOX_HEIGHT // 2)
            bend = f"C{start[0] + _GAP},{start[1]} {end[0] - _GAP},{end[1]}"
            lines.append(element("path", d=f"M{start[0]},{start[1]} {bend} {end[0]},{end[1]}"))
        makers |= dict.fromkeys(stage["makes"], (column, row))
        boxes.append(_box(stage, x, y))
    width, height = _corner(max(heights, default=0) + 1, max(heights.values(), default=0))
    return element("div", element("svg", *lines, *boxes, width=width, height=height, id="graph"), class_="scrolls")


def _corner(column: int, row: int) -> tuple[int, int]:
    return 2 + column * (_BOX_WIDTH + _GAP), 2 + row * (_BOX_HEIGHT + _GAP // 3)


def _box(stage: Stage, x: int, y: int) -> Markup:
    steps = " | ".join(stage["steps"])
    brief = steps if len(steps) <= _BOX_CHARACTERS else "…" + steps[1 - _BOX_CHARACTERS :]
    return element(
        "a",
        element("title", steps),
        element("rect", x=x, y=y, width=_BOX_WIDTH, height=_BOX_HEIGHT, rx=5, stroke=_colour(stage), class_="box"),
        element("text", f"Stage {stage['id']}: {stage['seconds']:.2f} s", x=x + 8, y=y + 19, font_weight="bold"),
        element("text", brief, x=x + 8, y=y + 37),
        href=f"#stage-{stage['id']}",
    )


def timeline(stages: Sequence[Stage], incidents: Sequence[Mapping[str, Any]]) -> Markup:
    """A solid bar is a rank's tasks. The pale rest of a stage is the exchange, or waiting for other ranks."""
    ranks = max([len(stage["busy"]) for stage in stages], default=1)
    lane = max(2, min(22, 600 // ranks))
    first = min([stage["started"] for stage in stages], default=0)
    span = (
        max([*[s["started"] + s["seconds"] for s in stages], *[each["at"] for each in incidents], first + 1e-3]) - first
    )
    bottom = lane * ranks

    def bar(start: float, seconds: float, **shape: object) -> Markup:
        place = {
            "x": f"{_LABELS + (start - first) / span * _WIDTH:.1f}",
            "width": f"{max(seconds / span * _WIDTH, 0.6):.1f}",
        }
        return element("rect", **place, **shape)

    parts = []
    for stage in stages:
        tasks = [
            bar(stage["started"] + start, stop - start, y=rank * lane + lane // 8, height=lane - lane // 4)
            for rank, spans in enumerate(stage["busy"])
            for start, stop in _merged(spans, span / _WIDTH / 4)
        ]
        whole = bar(stage["started"], stage["seconds"], y=0, height=bottom, opacity=0.2)
        parts.append(element("g", element("title", f"Stage {stage['id']}"), whole, *tasks, fill=_colour(stage)))
    for incident in incidents:
        mark = bar(max(first, incident["at"]), 2 * span / _WIDTH, y=0, height=bottom)
        parts.append(element("g", element("title", incident["text"]), mark, fill="#c00"))
    for rank in range(0, ranks, -(-14 // lane)):
        parts.append(element("text", f"rank {rank}", x=0, y=rank * lane + min(lane, 15) + 1))
    for tick in range(_TICKS + 1):
        label, x = f"{first + span * tick / _TICKS:.3g} s", _LABELS + _WIDTH * tick // _TICKS
        parts.append(element("text", label, x=x, y=bottom + 18, text_anchor="middle"))
    return element("svg", *parts, viewBox=f"0 0 {_LABELS + _WIDTH + 30} {bottom + 24}", id="timeline")


def _merged(spans: Sequence[Sequence[float]], least_gap: float) -> list[list[float]]:
    """Tasks too close to tell apart, as one."""
    merged: list[list[float]] = []
    for start, stop in spans:
        if merged and start - merged[-1][1] < least_gap:
            merged[-1][1] = stop
        else:
            merged.append([start, stop])
    return merged
