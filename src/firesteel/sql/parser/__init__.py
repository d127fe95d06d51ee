"""SQL text, which sqlglot parses, as the syntax and the plans that the DataFrame API also builds."""

from __future__ import annotations

from functools import lru_cache

from sqlglot import exp

from firesteel.sql.logical.plans import Plan
from firesteel.sql.logical.syntax import Syntax
from firesteel.sql.parser.dialect import tokens_of, tree_of
from firesteel.sql.parser.expressions import Expressions


@lru_cache(256)
def parse_expression(text: str) -> Syntax:
    """It may end in an alias."""
    return Expressions(_in_active_session, {}).one(tree_of(text, tokens_of(text), is_query=False))


def _in_active_session(query: exp.Expr) -> Plan:
    from firesteel.sql.parser.queries import Queries
    from firesteel.sql.session import SparkSession

    session = SparkSession.active()
    return Queries(session, session.catalog.table_plan).plan(query)
