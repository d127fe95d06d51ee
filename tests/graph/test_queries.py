"""Subgraphs, motifs and messages, and what is refused."""

from collections import Counter
from itertools import product

import networkx as nx
import pytest

from firesteel.errors import FiresteelError
from firesteel.graph import GraphFrame
from firesteel.graph.lib import AggregateMessages as AM
from firesteel.graph.lib import Pregel
from firesteel.sql import SparkSession
from firesteel.sql import functions as F


def test_subgraphs(graphs):
    ours, theirs = graphs
    kept = ours.filterVertices("place % 4 > 0").filterEdges(F.col("serial") > 9).dropIsolatedVertices()
    some = theirs.subgraph(id for place, id in enumerate(theirs) if place % 4)
    edges = [edge for edge in some.edges if edge[2] > 9]
    assert sorted(map(tuple, kept.edges.collect())) == sorted(edges)
    assert sorted(row.id for row in kept.vertices.collect()) == sorted({id for edge in edges for id in edge[:2]})


def test_motifs(graphs):
    ours, theirs = graphs
    edges, pairs = list(theirs.edges), set(theirs.edges())
    chains = [(a, b, c) for (a, b, _), (other, c, _) in product(edges, edges) if b == other]
    for pattern, columns, expected in [
        ("(a)-[e]->(b)", "a.id e.serial b.id", [(a, serial, b) for a, b, serial in edges]),
        ("(a)<-[]-(b)", "a.id b.id", [(b, a) for a, b, _ in edges]),
        ("(a)-[]->(a)", "a.id", [(a,) for a, b, _ in edges if a == b]),
        ("()-[e]->()", "e.serial", [edge[2:] for edge in edges]),
        ("(a)-[]->(b); (b)-[]->(c)", "a.id b.id c.id", chains),
        (
            "!(a)-[]->(c); (a)-[]->(b); (b)-[]->(c)",
            "a.id c.id b.id",
            [(a, c, b) for a, b, c in chains if (a, c) not in pairs],
        ),
        ("(a); !(a)-[]->()", "a.id", [(a,) for a in theirs if not theirs.out_degree(a)]),
        ("!(a)-[]->(b)", "a.id b.id", set(product(theirs, theirs)) - pairs),
    ]:
        found = ours.find(pattern)
        assert found.columns == [column[0] for column in columns.split()]
        assert Counter(map(tuple, found.select(*columns.split()).collect())) == Counter(expected), pattern


def test_aggregate_messages(graphs):
    ours, theirs = graphs
    places, expected = {id: place for place, id in enumerate(theirs)}, Counter()
    for source, destination, serial in theirs.edges:
        expected[source] += places[destination]
        expected[destination] += serial
    totals = ours.aggregateMessages(F.sum(AM.msg).alias("total"), AM.dst["place"], "edge.serial")
    assert totals.columns == ["id", "total"]
    assert dict(totals.collect()) == dict(expected)


def weighted_distances(graph):
    offer = Pregel.src("distance") + Pregel.edge("serial")
    return (
        graph.pregel.setMaxIter(1000)
        .withVertexColumn("distance", F.when(F.col("place") == 0, 0), F.least("distance", Pregel.msg()))
        .sendMsgToDst(F.when(Pregel.dst("distance").isNull() | (offer < Pregel.dst("distance")), offer))
        .aggMsgs(F.min(Pregel.msg()))
    )


@pytest.mark.parametrize("by_vote", [False, True])
def test_pregel_stops_early(graphs, by_vote):
    ours, theirs = graphs
    pregel = weighted_distances(ours).setEarlyStopping(not by_vote).setStopIfAllNonActiveVertices(by_vote)
    pregel.setInitialActiveVertexExpression("place = 0").setUpdateActiveVertexExpression(Pregel.msg().isNotNull())
    result = pregel.setSkipMessagesFromNonActiveVertices(by_vote).run()
    assert result.columns == ["id", "place", "distance"]
    expected = nx.single_source_dijkstra_path_length(theirs, next(iter(theirs)), weight=lambda _, __, keys: min(keys))
    assert dict(result.select("id", "distance").dropna().collect()) == expected


def test_pregel_does_the_same_work_in_every_round(spark, tmp_path):
    ring = GraphFrame(spark.range(5), spark.range(5).selectExpr("id as src", "(id + 1) % 5 as dst"))
    pregel = ring.pregel.withVertexColumn("token", "id", Pregel.msg()).sendMsgToDst(Pregel.src("token"))
    pregel.aggMsgs(F.max(Pregel.msg())).setMaxIter(0).run()
    stages, counts = spark.sparkContext._scheduler.metrics, []
    for rounds in 2, 4, 42:
        stages.clear()
        assert sorted(pregel.setMaxIter(rounds).run().collect()) == [(id, (id - rounds) % 5) for id in range(5)]
        counts.append(len(stages))
    assert counts[2] - counts[1] == 19 * (counts[1] - counts[0])

    spark.sparkContext.setCheckpointDir(str(tmp_path))
    result = pregel.setMaxIter(2).setCheckpointInterval(2).run()
    assert any(path.is_file() for path in tmp_path.rglob("*"))
    assert result.count() == 5


@pytest.mark.parametrize(
    ("ids", "edges", "message"),
    [
        ([1, None], [(1, 1)], "vertices' column 'id' has a null"),
        ([1, 2, 3, 2], [(1, 1)], "vertices' column 'id' has 2 more than once"),
        (["b", "a", "b"], [("a", "a")], "vertices' column 'id' has 'b' more than once"),
        ([1, 2], [(1, 2), (2, 7)], "edges' column 'dst' has 7, the id of no vertex"),
        (["a"], [("a", "a"), ("z", "a")], "edges' column 'src' has 'z', the id of no vertex"),
        ([1, 2], [(1, 2), (None, 2)], "edges' column 'src' has a null"),
        ([1.5], [(1.5, 1.5)], "'id' must hold integers or strings, not double"),
        ([1], [(1, "1")], "'dst' holds strings, but the vertices' 'id' holds bigints"),
    ],
)
def test_bad_graphs(spark, ids, edges, message):
    graph = GraphFrame(spark.createDataFrame(zip(ids), ["id"]), spark.createDataFrame(edges, ["src", "dst"]))
    for use in graph.connectedComponents, lambda: graph.triplets:
        with pytest.raises(FiresteelError, match=message):
            use()


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda g: GraphFrame(g.edges, g.edges), "vertices need a column 'id'"),
        (lambda g: GraphFrame(g.vertices, g.edges.drop("dst")), "edges need a column 'dst'"),
        (lambda g: g.pageRank(), "exactly one of maxIter and tol"),
        (lambda g: g.pageRank(maxIter=1, tol=0.1), "exactly one of maxIter and tol"),
        (lambda g: g.pageRank(1.5, maxIter=1), "resetProbability must be"),
        (lambda g: g.pageRank(0, maxIter=5), "drained"),
        (lambda g: g.pageRank(tol=float("nan")), "tol must be"),
        (lambda g: g.pageRank(sourceId=9, maxIter=1), "sourceId has 9, the id of no vertex"),
        (lambda g: g.shortestPaths(["1"]), "landmarks has '1', but the ids are bigints"),
        (lambda g: g.shortestPaths([2**70]), f"landmarks has {2**70}"),
        (lambda g: g.labelPropagation(0), "maxIter must be"),
        (lambda g: g.connectedComponents("other"), "algorithm must be"),
        (lambda g: g.connectedComponents(broadcastThreshold=5), "broadcastThreshold"),
        (lambda g: g.aggregateMessages("sum(MSG)"), "needs sendToSrc"),
        (lambda g: g.pregel.run(), "Pregel needs"),
        (lambda g: g.find("(a)-[e]-(b)"), "must be like"),
        (lambda g: g.find("(a)-[a]->(b)"), "the name 'a'"),
        (lambda g: g.find("(a)-[e]->(b); (b)-[e]->(a)"), "the name 'e'"),
        (lambda g: g.find("!(a)-[e]->(b)"), "can be negated"),
        (lambda g: g.find("()-[]->()"), "must name"),
    ],
)
def test_bad_arguments(spark, use, message):
    with pytest.raises(FiresteelError, match=message):
        use(GraphFrame(spark.range(2), spark.range(1).selectExpr("id as src", "id + 1 as dst")))


def test_too_many_vertices_for_the_memory_are_refused(make_context):
    spark = SparkSession(make_context(0, memory=64 << 20))
    graph = GraphFrame(spark.range(600_000), spark.range(1).selectExpr("id as src", "id as dst"))
    with pytest.raises(FiresteelError, match=r"all 600,000 vertices.*--memory"):
        graph.connectedComponents()
