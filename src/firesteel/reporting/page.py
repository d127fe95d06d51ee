"""The report as one page, which needs no other file and runs no script."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from firesteel.reporting.drawings import Stage, stage_graph, timeline
from firesteel.reporting.markup import Markup, element, table

# Of a longer job, the slowest are drawn.
_MOST_DRAWN = 200
_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 14px/1.45 system-ui, sans-serif; color: #222; max-width: 1150px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.6em; font-size: 1.2em }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .3em .6em; border-bottom: 1px solid #ddd }
td { overflow-wrap: anywhere; white-space: pre-wrap }
.figures :is(th, td):nth-child(n+4) { text-align: right; white-space: nowrap }
.figures td:nth-child(2) { white-space: nowrap }
.incidents td:first-child { white-space: nowrap; width: 1% }
.incidents { border-left: 4px solid #c00 }
.scrolls { overflow: auto; max-height: 32em }
svg text { font-size: 11.5px; fill: #222 }
svg path { fill: none; stroke: #888 }
.box { fill: #fff; stroke-width: 2 }
:target { background: #ffd }
</style>"""
_STAGE_HEADINGS = "Stage", "Line", "Steps", "Tasks", "Seconds", "Rows out", "Shuffled", "Spilled", "Skew", "Peak memory"


def page_of(report: Mapping[str, Any]) -> str:
    stages, incidents = report["stages"], report["incidents"]
    drawn = sorted(sorted(stages, key=lambda stage: -stage["seconds"])[:_MOST_DRAWN], key=lambda stage: stage["id"])
    summary = (
        f"{len(stages):,} stages took {sum(stage['seconds'] for stage in stages):,.2f} s on {report['ranks']} ranks, "
        f"each with a budget of {_size(report['memory_budget_bytes'])}."
    ) + f" The {_MOST_DRAWN} slowest are shown." * (len(drawn) < len(stages))
    parts = [element("title", report["application"]), element("h1", report["application"]), element("p", summary)]
    if incidents:
        rows = [(f"{incident['at']:.2f} s", incident["text"]) for incident in incidents]
        parts += [element("h2", "Failures and recoveries"), table(("When", "What"), rows, "incidents")]
    parts += [element("h2", "Timeline"), timeline(drawn, incidents)]
    parts += [
        element("p", "Solid bars are tasks. The pale rest of a stage is the exchange, or a wait for other ranks.")
    ]
    parts += [element("h2", "Stages"), stage_graph(drawn), table(_STAGE_HEADINGS, map(_figures, drawn), "figures")]
    parts += [element("p", "Rows out are those shuffled. Skew is the largest partition's rows over the mean.")]
    # With no "<" left, nothing in the data can end its element.
    data = Markup(json.dumps(report).replace("<", "\\u003c"))
    parts += [*_functions(stages), element("script", data, type="application/json", id="data")]
    return _HEAD + "\n".join(parts) + "</html>\n"


def _size(nbytes: float) -> str:
    unit = next((unit for unit in (3, 2, 1) if nbytes >= 1024**unit), 0)
    return f"{nbytes / 1024**unit:,.{int(unit == 3)}f} {('B', 'kB', 'MB', 'GB')[unit]}" if nbytes else ""


def _figures(stage: Stage) -> list[object]:
    return [
        element("span", stage["id"], id=f"stage-{stage['id']}"),
        stage["line"],
        " | ".join(stage["steps"]),
        f"{stage['tasks']:,}",
        f"{stage['seconds']:.3f}",
        f"{stage['shuffled_rows']:,}" if stage["shuffled_rows"] else "",
        _size(stage["shuffled_bytes"]),
        _size(stage["spilled_bytes"]),
        f"{stage['skew']:.1f}" if stage["shuffled_rows"] else "",
        _size(stage["peak_memory_bytes"]),
    ]


def _functions(stages: Sequence[Stage]) -> list[Markup]:
    reports = [stage["compiler"] for stage in stages]
    compiled, replayed, interpreted = (
        sum(report[f"{kind}_rows"] for report in reports) for kind in ("compiled", "replayed", "interpreted")
    )
    verdicts = dict.fromkeys(item for report in reports for item in report["functions"].items())
    if not verdicts:
        return []
    counts = f"{compiled:,} rows ran as native code, {replayed:,} were replayed, and {interpreted:,} ran in CPython."
    rows = sorted(verdicts, key=lambda item: item[1] == "compiled")
    return [element("h2", "Your functions"), element("p", counts), table(("Function", "Compiled, or why not"), rows)]
