"""Patterns of edges, such as `(a)-[e]->(b); !(b)-[]->(a)`, as joins."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import count, pairwise
from operator import and_
from typing import NamedTuple

from firesteel.columns.column import Array
from firesteel.errors import ParseException
from firesteel.graph.numbering import Numbering
from firesteel.sql import Column, DataFrame
from firesteel.sql import functions as F
from firesteel.sql.dataframe.base import known
from firesteel.sql.runtime.values import of_numbers
from firesteel.sql.types import LONG

_VERTEX = r"\(\s*(\w*)\s*\)"
_TERM = re.compile(rf"\s*(!?)\s*{_VERTEX}\s*(?:(<?)-\s*\[\s*(\w*)\s*\]\s*-(>?)\s*{_VERTEX}\s*)?", re.ASCII)


class Matches:
    """Rows that grow by joins. Columns stay flat until the end, so that those which nobody reads are pruned."""

    def __init__(self) -> None:
        self._rows: DataFrame | None = None
        self._serials = count()
        # By name, a vertex's id, and all the attributes of a vertex or an edge.
        self._ids: dict[str, Column] = {}
        self._structs: dict[str, Column] = {}

    def add_vertex(self, name: str, vertices: DataFrame) -> None:
        self._join(name, vertices, {"id": name}, "inner")

    def add_edge(self, name: str, edges: DataFrame, source: str, destination: str, is_negated: bool = False) -> None:
        """An empty name leaves a part anonymous."""
        self._join(name, edges, {"src": source, "dst": destination}, "left_anti" if is_negated else "inner")

    def has(self, vertex: str) -> bool:
        return vertex in self._ids

    def select(self, names: Iterable[str]) -> DataFrame:
        assert self._rows is not None
        return self._rows.select(*[self._structs[name].alias(name) for name in names])

    def _join(self, name: str, part: DataFrame, vertices: Mapping[str, str], how: str) -> None:
        tag = f"part{next(self._serials)}_"
        fields = {f"{tag}{place}": column for place, column in enumerate(part._plan.output)}
        attributes = [known(column).alias(flat) for flat, column in fields.items()]
        part = part.select(*attributes, *[F.col(key).alias(tag + key) for key in vertices])
        self._structs[name] = F.struct(*[F.col(flat).alias(column.name) for flat, column in fields.items()])
        conditions = [F.lit(True)]
        for key, vertex in vertices.items():
            if vertex in self._ids:
                conditions.append(self._ids[vertex] == F.col(tag + key))
            elif vertex:
                self._ids[vertex] = F.col(tag + key)
        condition = reduce(and_, conditions[1:] or conditions)
        self._rows = part.where(condition) if self._rows is None else self._rows.join(part, condition, how)


def triplets(vertices: DataFrame, edges: DataFrame) -> DataFrame:
    return find("(src)-[edge]->(dst)", vertices, edges)


def paths(vertices: DataFrame, edges: DataFrame, numbering: Numbering, places: Array) -> DataFrame:
    """Every path that goes through the places 0, 1, 2 ... to the last. A vertex whose place is -1 is on none."""
    length, values = int(places.max()), of_numbers(places)
    place = numbering.value(values, LONG, vertices)
    if not length:
        vertex = F.struct(*map(known, vertices._plan.output))
        return vertices.where(place == 0).select(vertex.alias("from"), vertex.alias("to"))
    source, destination = (numbering.value(values, LONG, edges, end) for end in ("src", "dst"))
    vertices = vertices.where(place >= 0).localCheckpoint()
    edges = edges.where((source >= 0) & (destination == source + 1)).localCheckpoint()
    names = ["from", *[f"v{hops}" for hops in range(1, length)], "to"]
    matches, columns = Matches(), ["from"]
    matches.add_vertex("from", vertices.where(numbering.value(values, LONG, vertices) == 0))
    for hops, (here, there) in enumerate(pairwise(names)):
        matches.add_edge(f"e{hops}", edges, here, there)
        matches.add_vertex(there, vertices)
        columns += [f"e{hops}", there]
    return matches.select(columns)


class _Edge(NamedTuple):
    name: str
    source: str
    destination: str
    is_negated: bool


def find(pattern: str, vertices: DataFrame, edges: DataFrame) -> DataFrame:
    """A struct column for each name, in the order of the pattern."""
    is_vertex, terms = _parse(pattern)
    matches, named_vertices = Matches(), [name for name in is_vertex if is_vertex[name]]
    wanted = [term for term in terms if not term.is_negated]
    while wanted:
        # One that meets those before it, if there is any, spares a product.
        term = max(wanted, key=lambda term: matches.has(term.source) + matches.has(term.destination))
        wanted.remove(term)
        matches.add_edge(term.name, edges, term.source, term.destination)
    for name in named_vertices:
        matches.add_vertex(name, vertices)
    for term in terms:
        if term.is_negated:
            matches.add_edge("", edges, term.source, term.destination, is_negated=True)
    return matches.select(is_vertex)


def _parse(pattern: str) -> tuple[dict[str, bool], list[_Edge]]:
    """Whether each name is a vertex's, and the edges."""
    is_vertex: dict[str, bool] = {}
    edges = []
    for term in pattern.split(";"):
        if not (match := _TERM.fullmatch(term)) or (match[4] is not None and bool(match[3]) == bool(match[5])):
            forms = "(a), (a)-[e]->(b), (a)<-[e]-(b) or !(a)-[]->(b)"
            raise ParseException(f"A motif's term must be like {forms}, not {term.strip()!r}")
        negation, left, points_left, edge, _, right = match.groups()
        if not (left or edge or right):
            raise ParseException(f"The motif's term {term.strip()!r} must name a vertex or an edge")
        if negation and edge != "":
            raise ParseException(f"Only an edge with no name can be negated, unlike {term.strip()!r}")
        for name, names_vertex in (left, True), (edge, False), (right, True):
            if name in is_vertex and not (names_vertex and is_vertex[name]):
                raise ParseException(f"The motif uses the name {name!r} for an edge and for something else")
            if name:
                is_vertex[name] = names_vertex
        if edge is not None:
            source, destination = (right, left) if points_left else (left, right)
            edges.append(_Edge(edge, source, destination, bool(negation)))
    return is_vertex, edges
