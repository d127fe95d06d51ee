from firesteel.graph.lib.aggregate_messages import AggregateMessages
from firesteel.graph.lib.pregel import Pregel

__all__ = ["AggregateMessages", "Pregel"]
