"""The DataFrame class, which only gathers the families of operations."""

from firesteel.sql.dataframe.actions import Actions
from firesteel.sql.dataframe.arranging import Arranging
from firesteel.sql.dataframe.combining import Combining
from firesteel.sql.dataframe.grouping import Grouping
from firesteel.sql.dataframe.publishing import Publishing
from firesteel.sql.dataframe.selecting import Selecting
from firesteel.sql.dataframe.showing import Showing


class DataFrame(Selecting, Arranging, Combining, Grouping, Actions, Showing, Publishing):
    """A lazy, immutable table. Make one with a `SparkSession`."""
