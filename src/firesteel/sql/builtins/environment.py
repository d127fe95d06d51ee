"""The functions that tell of the session. Each is a constant, fixed when the query is analysed."""

from __future__ import annotations

import getpass

from firesteel.sql.builtins.registry import builtin
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.session import SparkSession
from firesteel.sql.types import STRING


@builtin("current_database", "current_schema", shown="current_schema()")
def _current_database() -> Expr:
    return literal(SparkSession.active().catalog.currentDatabase(), STRING)


@builtin("current_catalog")
def _current_catalog() -> Expr:
    return literal(SparkSession.active().catalog.currentCatalog(), STRING)


@builtin("current_user", "session_user", "user")
def _current_user() -> Expr:
    return literal(getpass.getuser(), STRING)
