"""graph_algorithms.py firesteel|igraph pagerank|components EDGES.parquet VERTICES ANSWER.npy: print the seconds.

The clock runs from the edges in memory, as a table, to a value for each vertex in a NumPy array.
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
    edges = np.column_stack([table["src"], table["dst"]])

    def build():
        return igraph.Graph(vertices, edges, directed=True)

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
        frame = graph.pageRank(maxIter=20).vertices if algorithm == "pagerank" else graph.connectedComponents()
        return frame.toArrow()[1].to_numpy()


start = time.perf_counter()
answer = run(build())
print(time.perf_counter() - start)
np.save(answer_path, answer)
