"""`spark.sql`: plans a query, or runs any other statement at once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sqlglot.tokens import Token, TokenType

from firesteel.sql.dataframe import DataFrame
from firesteel.sql.parser.dialect import syntax_error, tokens_of
from firesteel.sql.parser.queries import Queries
from firesteel.sql.statements.cursor import STATEMENTS, Cursor, Result
from firesteel.sql.statements.parameters import Arguments, Parameters
from firesteel.sql.statements.variables import run_if_setting, substituted
from firesteel.sql.types import StructType

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession


def execute(
    session: SparkSession, text: str, args: Arguments = None, keywords: Mapping[str, Any] | None = None
) -> DataFrame:
    parameters = Parameters(args)
    text = substituted(parameters.format(text, **keywords) if keywords else text, session.conf)
    if (settings := run_if_setting(text, session.conf)) is not None:
        return _frame(session, Result("key string, value string", settings))
    parameters.check_markers(tokens := _one_statement(text))
    queries = Queries(session, session.catalog.table_plan, parameters.values, parameters.tables)
    cursor = Cursor(queries, text, tokens)
    if cursor.sees_query():
        return DataFrame(session, cursor.query())
    for family in ("definitions", "changes", "inspection"):
        import_module(f"{__name__}.{family}")
    beginning = cursor.accept(*sorted(STATEMENTS, key=len, reverse=True)) or cursor.fail("a query or a statement")
    return _frame(session, STATEMENTS[beginning](cursor))


def _one_statement(text: str) -> list[Token]:
    tokens = tokens_of(text)
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    if extra := next((token for token in tokens if token.token_type == TokenType.SEMICOLON), None):
        raise syntax_error(text, extra.start, "sql() takes one statement at a time")
    return _insert_first(tokens)


def _insert_first(tokens: list[Token]) -> list[Token]:
    """`WITH ... INSERT ... SELECT` as `INSERT ... WITH ... SELECT`, and likewise Hive's `FROM ... INSERT`."""
    kinds: Sequence[TokenType] = [token.token_type for token in tokens]
    if kinds[:1] not in ([TokenType.WITH], [TokenType.FROM]) or TokenType.INSERT not in kinds:
        return tokens
    start = kinds.index(TokenType.INSERT)
    if TokenType.SELECT not in kinds[start:] or kinds[start + 1] not in (TokenType.INTO, TokenType.OVERWRITE):
        return tokens
    end = kinds.index(TokenType.SELECT, start)
    return tokens[start:end] + tokens[:start] + tokens[end:]


def _frame(session: SparkSession, result: Result | None) -> DataFrame:
    return (
        session.createDataFrame(list(map(tuple, result.rows)), result.schema)
        if result
        else session.createDataFrame([], StructType())
    )
