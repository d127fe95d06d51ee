"""Each algorithm against NetworkX."""

from collections import Counter

import networkx as nx
import pytest

from firesteel.graph import GraphFrame
from firesteel.sql import functions as F


def by_id(frame, column):
    rows = frame.select("id", column).collect()
    assert len(rows) == len(dict(rows))
    return dict(rows)


def groups(frame, column):
    return {frozenset(ids) for (ids,) in frame.groupBy(column).agg(F.collect_list("id")).drop(column).collect()}


def test_degrees(graphs):
    ours, theirs = graphs
    for name, expected in ("degree", theirs.degree), ("inDegree", theirs.in_degree), ("outDegree", theirs.out_degree):
        frame = getattr(ours, name + "s")
        assert frame.dtypes[1:] == [(name, "int")]
        assert by_id(frame, name) == {id: degree for id, degree in expected if degree}


@pytest.mark.parametrize("limit", [{"maxIter": 45}, {"tol": 1e-10}, {"tol": 0}], ids=str)
def test_page_rank(graphs, limit):
    ours, theirs = graphs
    ranked = ours.pageRank(0.4, **limit)
    expected = {id: rank * len(theirs) for id, rank in nx.pagerank(theirs, 0.6, tol=1e-13).items()}
    assert by_id(ranked.vertices, "pagerank") == pytest.approx(expected, abs=1e-7)
    assert ranked.vertices.columns == ["id", "place", "pagerank"]
    assert all(edge.weight == 1 / theirs.out_degree(edge.src) for edge in ranked.edges.collect())

    source = next(iter(theirs))
    expected = nx.pagerank(theirs, 0.6, {source: 1}, tol=1e-13)
    assert by_id(ours.pageRank(0.4, source, **limit).vertices, "pagerank") == pytest.approx(expected, abs=1e-7)


def test_page_rank_from_several_sources(graphs):
    ours, theirs = graphs
    sources = list(theirs)[2::-1]
    vectors = by_id(ours.parallelPersonalizedPageRank(0.6, sources, 25).vertices, "pageranks")
    for place, source in enumerate(sources):
        expected = nx.pagerank(theirs, 0.4, {source: 1}, tol=1e-13)
        assert {id: vector[place] for id, vector in vectors.items()} == pytest.approx(expected, abs=1e-7)


def test_page_rank_stops_where_it_is_told_to(spark):
    chain = GraphFrame(spark.range(3), spark.createDataFrame([(0, 1), (1, 2)], "src int, dst int"))
    for limit, unscaled in ({"maxIter": 1}, [0.5, 1, 1]), ({"tol": 0.3}, [0.5, 0.75, 0.75]):
        ranks = by_id(chain.pageRank(0.5, **limit).vertices, "pagerank")
        assert ranks == pytest.approx({id: 3 * rank / sum(unscaled) for id, rank in enumerate(unscaled)})


def test_components(graphs):
    ours, theirs = graphs
    for frame, expected in [
        (ours.connectedComponents(), list(nx.weakly_connected_components(theirs))),
        (ours.stronglyConnectedComponents(20), list(nx.strongly_connected_components(theirs))),
    ]:
        assert groups(frame, "component") == set(map(frozenset, expected))
        if ours.vertices.dtypes[0][1] == "bigint":
            assert by_id(frame, "component") == {id: min(group) for group in expected for id in group}


def test_too_few_rounds_for_strong_components_are_reported(spark):
    edges = spark.createDataFrame([(0, 1), (1, 0), (1, 2), (2, 3), (3, 2)], "src int, dst int")
    graph = GraphFrame(spark.range(4), edges)
    with pytest.warns(RuntimeWarning, match="left 2 vertices undecided"):
        assert by_id(graph.stronglyConnectedComponents(1), "component") == {0: 0, 1: 0, 2: 2, 3: 3}
    assert by_id(graph.stronglyConnectedComponents(2), "component") == {0: 0, 1: 0, 2: 2, 3: 2}


def test_triangles(graphs):
    ours, theirs = graphs
    assert by_id(ours.triangleCount(), "count") == nx.triangles(nx.Graph(theirs))


def test_label_propagation(graphs):
    ours, theirs = graphs
    labels = {id: id for id in theirs}
    for _ in range(3):
        heard = {id: Counter() for id in theirs}
        for source, destination in theirs.edges():
            heard[source][labels[destination]] += 1
            heard[destination][labels[source]] += 1
        labels = {id: max(sorted(counts), key=counts.get, default=labels[id]) for id, counts in heard.items()}
    assert groups(ours.labelPropagation(3), "label") == set(map(frozenset, nx.utils.groups(labels).values()))


def test_shortest_paths(graphs):
    ours, theirs = graphs
    landmarks = list(theirs)[::3]
    expected = {
        id: {goal: hops for goal, hops in lengths.items() if goal in landmarks}
        for id, lengths in nx.shortest_path_length(theirs)
    }
    assert by_id(ours.shortestPaths(landmarks), "distances") == expected


def test_more_landmarks_than_bits_in_a_word(spark):
    star = GraphFrame(spark.range(70), spark.range(1, 70).selectExpr("0 as src", "id as dst"))
    expected = {id: {id: 0} for id in range(70)} | {0: {id: min(id, 1) for id in range(70)}}
    assert by_id(star.shortestPaths(range(70)), "distances") == expected


def test_bfs(graphs):
    ours, theirs = graphs
    ids = list(theirs)
    usable = theirs.edge_subgraph([edge for edge in theirs.edges if edge[2] % 5]).copy()
    usable.add_nodes_from(ids)
    lengths = dict(nx.shortest_path_length(usable))
    for first_goal in 2, 5, 8:
        starts, goals = ids[:2], ids[first_goal : first_goal + 2]
        length = min([lengths[start].get(goal, 99) for start in starts for goal in goals], default=99)
        to = F.col("place").between(first_goal, first_goal + 1)
        found = ours.bfs("place < 2", to, "serial % 5 > 0", maxPathLength=5)
        if length > 5:
            assert (found.columns, found.count()) == (["id", "place"], 0)
            continue
        paths = [path for start in starts for path in nx.all_simple_edge_paths(usable, start, goals, length)]
        assert sorted([tuple(edge) for edge in row[1::2]] for row in found.collect()) == sorted(paths)
        assert all(row[at].id == row[at + 1].src for row in found.collect() for at in range(0, 2 * length, 2))
        assert ours.bfs("place < 2", to, "serial % 5 > 0", maxPathLength=length - 1).isEmpty()


def test_bfs_columns(spark):
    chain = GraphFrame(spark.range(3), spark.range(2).selectExpr("id as src", "id + 1 as dst"))
    assert chain.bfs("id = 0", "id = 2").columns == ["from", "e0", "v1", "e1", "to"]
    assert [row.asDict(True) for row in chain.bfs("id < 2", "id > 0").collect()] == [
        {"from": {"id": 1}, "to": {"id": 1}}
    ]


@pytest.mark.parametrize("kind", ["int", "string"])
def test_an_empty_graph(spark, kind):
    graph = GraphFrame(spark.createDataFrame([], f"id {kind}"), spark.createDataFrame([], f"src {kind}, dst {kind}"))
    results = [
        graph.degrees,
        graph.triplets,
        graph.pageRank(maxIter=2).vertices,
        graph.pageRank(tol=0.1).edges,
        graph.connectedComponents(),
        graph.stronglyConnectedComponents(1),
        graph.labelPropagation(1),
        graph.triangleCount(),
        graph.shortestPaths([]),
        graph.bfs("true", "true"),
    ]
    assert not any(result.collect() for result in results)
