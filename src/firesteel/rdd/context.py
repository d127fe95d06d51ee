"""The SparkContext class, which only gathers the families of methods."""

from __future__ import annotations

from firesteel.rdd.checkpoint_directory import CheckpointDirectory
from firesteel.rdd.creating import Creating
from firesteel.rdd.jobs import JobControl
from firesteel.rdd.jvm import WithoutJvm
from firesteel.rdd.reading import Reading
from firesteel.rdd.sharing import Sharing


class SparkContext(Creating, Reading, Sharing, JobControl, CheckpointDirectory, WithoutJvm):
    """The driver's connection to the ranks, which it starts if they aren't running."""
