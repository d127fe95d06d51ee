"""GraphFrames' API. See docs/graphs.md."""

from firesteel.graph.frame import GraphFrame

__all__ = ["GraphFrame"]
