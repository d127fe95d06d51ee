"""graph_algorithms.py firesteel|igraph pagerank|components EDGES.parquet VERTICES ANSWER.npy: print the seconds.

The clock runs from the edges in memory, as a table, to a value for each vertex in a NumPy array. A second figure
is the share of the constructor, in which igraph builds its graph; ours is built at first use.
"""

import sys
import time

import numpy as np
import pyarrow.parquet

engine, algorithm, edges_path, vertices, answer_path = sys.argv[1:]
vertices = int(vertices)

if engine == "igraph":
    import igraph

    table = pyarrow.parquet.read_table(edges_path)
    ends = [table[end].to_numpy() for end in ("src", "dst")]

    def build():
        # Three times quicker than from a NumPy matrix.
        return igraph.Graph(vertices, zip(*[end.tolist() for end in ends], strict=True), directed=True)

    def run(graph):
        if algorithm == "pagerank":
            return np.array(graph.pagerank()) * vertices
        return np.array(graph.connected_components("weak").membership)
else:
    from graphframes import GraphFrame
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.getOrCreate()
    (edges := spark.read.parquet(edges_path).cache()).count()

    def build():
        return GraphFrame(spark.range(vertices), edges)

    def run(graph):
        # That many rounds bring every rank within a millionth of igraph's.
        frame = graph.pageRank(maxIter=70).vertices if algorithm == "pagerank" else graph.connectedComponents()
        return frame.toArrow()[1].to_numpy()


start = time.perf_counter()
graph = build()
built = time.perf_counter()
answer = run(graph)
print(time.perf_counter() - start, built - start)
np.save(answer_path, answer)
