"""The examples run as their docstrings say, and print what DuckDB finds in the same files."""

import subprocess
import sys
from pathlib import Path

import duckdb
import networkx as nx
import pytest

from benchmarks.launch import on_firesteel

EXAMPLES = Path(__file__).parents[1] / "examples"


def tables_of(example, kind, path):
    subprocess.run([sys.executable, EXAMPLES / "make_sample.py", kind, path, "20000"], check=True)
    lines = on_firesteel(EXAMPLES / example, path, ranks=2).output.splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")]


def test_taxi(tmp_path):
    rows = tables_of("taxi.py", "trips", path := tmp_path / "trips.csv")
    counts = duckdb.execute("select passenger_count, count(*) from read_csv(?) group by 1 order by 1", [str(path)])
    assert rows[1:7] == [list(map(str, row)) for row in counts.fetchall()]


def test_stocks(tmp_path):
    rows = tables_of("stocks.py", "prices", path := tmp_path / "prices.csv")
    query = "select column1, max(column6) from read_csv(?) group by 1 order by 2 desc, 1 limit 5"
    assert rows[7:12] == [list(map(str, row)) for row in duckdb.execute(query, [str(path)]).fetchall()]


def test_taxi_pagerank(tmp_path):
    rows = tables_of("taxi_pagerank.py", "trips", path := tmp_path / "trips.csv")
    trips = duckdb.execute("select pickup_zone, dropoff_zone from read_csv(?)", [str(path)]).fetchall()
    ranks = nx.pagerank(nx.MultiDiGraph(trips), tol=1e-10)
    best = sorted(ranks, key=ranks.get, reverse=True)[:5]
    assert [int(row[0]) for row in rows[1:]] == best
    assert [float(row[1]) for row in rows[1:]] == pytest.approx([ranks[zone] * len(ranks) for zone in best], abs=2e-3)


def test_text_classification(tmp_path):
    """No classifier can do much better than 0.97, as 3.5% of the posts have no word of their topic's."""
    header, *rows = tables_of("text_classification.py", "posts", tmp_path / "posts.tsv")
    assert header[1:] == [row[0] for row in rows]
    right = sum(int(row[at]) for at, row in enumerate(rows, 1))
    assert right / sum(int(cell) for row in rows for cell in row[1:]) > 0.9


def test_taxi_stream(tmp_path):
    (trips := tmp_path / "trips").mkdir()
    for name in ("first", "second"):
        subprocess.run([sys.executable, EXAMPLES / "make_sample.py", "trips", trips / name, "2000"], check=True)
        output = on_firesteel(EXAMPLES / "taxi_stream.py", trips, tmp_path / "checkpoint", ranks=2).output
    rows = [tuple(map(int, line.split("|")[1:3])) for line in output.splitlines() if line.startswith("| ")]
    query = "select passenger_count, count(*) from read_csv(?) group by 1 order by 1"
    assert "Batch: 1" in output and rows == duckdb.execute(query, [f"{trips}/*"]).fetchall()
