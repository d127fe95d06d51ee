"""The DataFrame class, which only gathers the families of operations."""

from __future__ import annotations

from firesteel.sql.context import SQLContext
from firesteel.sql.dataframe.arranging import Arranging
from firesteel.sql.dataframe.combining import Combining
from firesteel.sql.dataframe.exporting import Exporting
from firesteel.sql.dataframe.grouping import Grouping
from firesteel.sql.dataframe.inspecting import Inspecting
from firesteel.sql.dataframe.keeping import Keeping
from firesteel.sql.dataframe.missing import Missing
from firesteel.sql.dataframe.publishing import Publishing
from firesteel.sql.dataframe.reshaping import Reshaping
from firesteel.sql.dataframe.sampling import Sampling
from firesteel.sql.dataframe.selecting import Selecting
from firesteel.sql.dataframe.showing import Showing
from firesteel.sql.dataframe.statistics import Statistics
from firesteel.sql.dataframe.streaming import Streaming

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
    Showing,
    Exporting,
    Keeping,
    Publishing,
    Inspecting,
    Streaming,
):
    """A lazy, immutable table. Make one with a `SparkSession`."""

    @property
    def sql_ctx(self) -> SQLContext:
        return SQLContext(self.sparkSession.sparkContext, self.sparkSession)

    @property
    def na(self) -> DataFrameNaFunctions:
        return DataFrameNaFunctions(self)

    @property
    def stat(self) -> DataFrameStatFunctions:
        return DataFrameStatFunctions(self)


class DataFrameNaFunctions:
    def __init__(self, df: DataFrame) -> None:
        self.df = df
        self.drop, self.fill, self.replace = df.dropna, df.fillna, df.replace


class DataFrameStatFunctions:
    def __init__(self, df: DataFrame) -> None:
        self.df = df
        self.approxQuantile, self.corr, self.cov = df.approxQuantile, df.corr, df.cov
        self.crosstab, self.freqItems, self.sampleBy = df.crosstab, df.freqItems, df.sampleBy
