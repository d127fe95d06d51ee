"""Writes the files that are made from others: supported.md from the code, and speed.svg from performance.md."""

import inspect
import re
import textwrap
from html import escape
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent
CLASSES = {
    "firesteel": "SparkContext RDD",
    "firesteel.sql": "SparkSession DataFrame Column GroupedData Window DataFrameReader DataFrameWriter Catalog",
    "firesteel.sql.streaming": "DataStreamReader DataStreamWriter StreamingQuery",
    "firesteel.streaming": "StreamingContext DStream",
    "firesteel.graph": "GraphFrame",
}
MODULES = {
    "sql": "functions types",
    "ml": "feature classification regression clustering recommendation evaluation tuning stat linalg functions",
    "mllib": "feature classification regression clustering tree recommendation evaluation stat linalg util",
}
HEADING = """# Supported

Written from the code by `make docs`. [Coming from PySpark](from-pyspark.md) says what is missing.
"""


def _only_refuses(member):
    return str(getattr(getattr(member, "fget", member), "__annotations__", {}).get("return")).endswith("NoReturn")


def _section(title, names):
    return f"## {title}\n\n{textwrap.fill(', '.join(f'`{name}`' for name in sorted(names, key=str.lower)), 120)}\n"


def _public_names(module):
    def is_offered(name, value):
        home = getattr(value, "__module__", "")
        return callable(value) and home.startswith(module.__name__.rpartition(".")[0].replace("mllib", "ml"))

    names = getattr(module, "__all__", None) or [
        name for name, value in vars(module).items() if is_offered(name, value)
    ]
    return [name for name in names if not name.startswith("_")]


def supported():
    sections = [HEADING]
    for module, names in CLASSES.items():
        for name in names.split():
            members = inspect.getmembers_static(getattr(import_module(module), name))
            sections.append(
                _section(name, [own for own, member in members if own[0] != "_" and not _only_refuses(member)])
            )
    for package, names in MODULES.items():
        for name in (f"{package}.{name}" for name in names.split()):
            sections.append(_section(f"pyspark.{name}", _public_names(import_module(f"firesteel.{name}"))))
    return "\n".join(sections)


def chart():
    """Bars for the first table of performance.md, whose rows are a kind of work and how many times Spark's speed."""
    table = (HERE / "performance.md").read_text().split("\n## ")[1]
    rows = [(name, float(ratio)) for name, ratio in re.findall(r"^\| ([^|]+?) \| ([\d.]+)x \|", table, re.MULTILINE)]
    left, lane, longest = 330, 26, max(ratio for _, ratio in rows)
    parts = []
    for place, (name, ratio) in enumerate(rows):
        y, width = 36 + place * lane, round(ratio / longest * 380)
        parts.append(f'<text x="{left - 8}" y="{y + 14}" text-anchor="end">{escape(name.replace("`", ""))}</text>')
        parts.append(f'<rect x="{left}" y="{y}" width="{width}" height="19" fill="#d9541e"/>')
        parts.append(f'<text x="{left + width + 6}" y="{y + 14}" font-weight="bold">{ratio:g}x</text>')
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="770" height="{46 + lane * len(rows)}" '
            'font-family="sans-serif" font-size="13" fill="#222"><rect width="100%" height="100%" fill="#fff"/>',
            f'<text x="{left}" y="22" font-weight="bold">Times the speed of PySpark, on two cores</text>',
            *parts,
            "</svg>\n",
        ]
    )


FILES = {"supported.md": supported, "speed.svg": chart}

if __name__ == "__main__":
    for name, make in FILES.items():
        (HERE / name).write_text(make())
