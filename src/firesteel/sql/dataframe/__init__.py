"""The DataFrame class, which only gathers the families of operations."""

from firesteel.sql.dataframe.actions import Actions
from firesteel.sql.dataframe.arranging import Arranging
from firesteel.sql.dataframe.combining import Combining
from firesteel.sql.dataframe.exporting import Exporting
from firesteel.sql.dataframe.grouping import Grouping
from firesteel.sql.dataframe.inspecting import Inspecting
from firesteel.sql.dataframe.keeping import Keeping
from firesteel.sql.dataframe.missing import DataFrameNaFunctions, Missing
from firesteel.sql.dataframe.publishing import Publishing
from firesteel.sql.dataframe.reshaping import Reshaping
from firesteel.sql.dataframe.sampling import Sampling
from firesteel.sql.dataframe.selecting import Selecting
from firesteel.sql.dataframe.showing import Showing
from firesteel.sql.dataframe.statistics import DataFrameStatFunctions, Statistics

__all__ = ["DataFrame", "DataFrameNaFunctions", "DataFrameStatFunctions"]


class DataFrame(
    Selecting,
    Arranging,
    Combining,
    Grouping,
    Reshaping,
    Missing,
    Sampling,
    Statistics,
    Actions,
    Showing,
    Exporting,
    Keeping,
    Publishing,
    Inspecting,
):
    """A lazy, immutable table. Make one with a `SparkSession`."""
