"""On MPI ranks, the results are the same to the last bit, whatever their number and even if one is lost."""

import os
import signal

import networkx as nx
import pytest

from firesteel.graph import GraphFrame
from firesteel.graph.adjacency import Adjacency
from firesteel.sql import SparkSession


def hashed_graph(context, partitions=11):
    spark = SparkSession(context)
    ends = "'v' || pmod(hash(id), 400) as src", "'v' || pmod(hash(id, 1), 400) as dst"
    edges = spark.range(0, 1500, 1, partitions).selectExpr(*ends)
    return GraphFrame(spark.range(420).selectExpr("'v' || id as id"), edges)


def results(graph):
    frames = [
        graph.degrees,
        graph.pageRank(maxIter=5).vertices,
        graph.connectedComponents(),
        graph.stronglyConnectedComponents(9),
        graph.labelPropagation(3),
        graph.triangleCount(),
        graph.shortestPaths(["v1", "v2"]),
        graph.bfs("id = 'v1'", "id = 'v2'"),
    ]
    return [sorted(frame.collect()) for frame in frames]


def test_the_number_of_ranks_and_partitions_changes_nothing(make_context):
    alone = results(hashed_graph(make_context(1), partitions=1))
    assert results(hashed_graph(make_context(3, spark_default_parallelism="10"))) == alone


def test_a_rank_killed_during_page_rank(make_context, monkeypatch):
    context = make_context(3)
    graph, cluster = hashed_graph(context), context._scheduler.cluster
    undisturbed, generation = sorted(graph.pageRank(0.5, maxIter=30).vertices.collect()), cluster.generation
    gather, rounds = Adjacency.gather, iter(range(30))

    def gather_after_a_kill(*args, **options):
        if next(rounds) == 4:
            os.kill(cluster.pids[1], signal.SIGKILL)
        return gather(*args, **options)

    monkeypatch.setattr(Adjacency, "gather", gather_after_a_kill)
    ranks = sorted(graph.pageRank(0.5, maxIter=30).vertices.collect())
    assert cluster.generation == generation + 1
    assert ranks == undisturbed

    theirs = nx.MultiDiGraph(list(map(tuple, graph.edges.collect())))
    theirs.add_nodes_from(id for id, _ in ranks)
    assert {id: rank / 420 for id, rank in ranks} == pytest.approx(nx.pagerank(theirs, 0.5, tol=1e-12))
