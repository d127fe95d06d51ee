import random

import networkx as nx
import pytest

from firesteel.graph import GraphFrame
from firesteel.sql import SparkSession


@pytest.fixture
def spark(make_context):
    return SparkSession(make_context(0, spark_default_parallelism="3"))


# The ids, and the number of edges. Ends are drawn at random, so there are self-loops and repeated edges.
SHAPES = {
    "dense": (range(12), 90),
    "sparse": (range(-40, 80, 2), 70),
    "far-apart ids": ([(-7) ** power for power in range(22)], 30),
    "strings": ([f"{'é' * (number % 9)}{number}" for number in range(40)], 75),
    "no edges": (range(4), 0),
}


@pytest.fixture(params=SHAPES)
def graphs(request, spark):
    """One seeded graph, as ours and as NetworkX's."""
    ids, edge_count = SHAPES[request.param]
    chance = random.Random(request.param)
    ids = chance.sample(ids, len(ids))
    edges = [(*chance.choices(ids[:-2], k=2), serial) for serial in range(edge_count)]
    kind = "string" if isinstance(ids[0], str) else "long"
    theirs = nx.MultiDiGraph()
    theirs.add_nodes_from(ids)
    theirs.add_edges_from(edges)
    vertices = spark.createDataFrame([(id, place) for place, id in enumerate(ids)], f"id {kind}, place int")
    return GraphFrame(vertices, spark.createDataFrame(edges, f"src {kind}, dst {kind}, serial int")), theirs
