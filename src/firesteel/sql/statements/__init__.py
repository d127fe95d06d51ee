"""`spark.sql`: runs a statement, or plans a query."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from firesteel.sql.dataframe import DataFrame
from firesteel.sql.parser.dialect import tokens_of, tree_of
from firesteel.sql.parser.queries import Queries
from firesteel.sql.statements.parameters import Arguments, Parameters

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession


def execute(
    session: SparkSession, text: str, args: Arguments = None, keywords: Mapping[str, Any] | None = None
) -> DataFrame:
    parameters = Parameters(args)
    text = parameters.format(text, **keywords) if keywords else text
    parameters.check_markers(tokens := tokens_of(text))
    queries = Queries(session, parameters.values, parameters.tables)
    return DataFrame(session, queries.plan(tree_of(text, tokens, is_query=True)))
