"""Reads a statement a token at a time.

sqlglot's own trees of statements accept, or keep as unparsed text, much that would then be ignored. So statements are
read here, from its tokens, and only the queries and expressions in them go to its parser.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn, TypeVar

from sqlglot import exp
from sqlglot.tokens import Token, TokenType

from firesteel.sql.ddl import parse_type
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.logical.plans import Plan
from firesteel.sql.parser.dialect import syntax_error, tree_of
from firesteel.sql.parser.expressions import resolved
from firesteel.sql.parser.queries import Queries
from firesteel.sql.types import NULL, StructField

Item = TypeVar("Item")

_STRINGS = (TokenType.STRING, TokenType.RAW_STRING)
_QUERY_WORDS = ("SELECT", "WITH", "VALUES", "FROM", "TABLE")


class Result(NamedTuple):
    """What a statement shows. `schema` is in DDL."""

    schema: str
    rows: Sequence[Sequence[object]]


Handler = Callable[["Cursor"], Result | None]
STATEMENTS: dict[str, Handler] = {}


def statement(*beginnings: str) -> Callable[[Handler], Handler]:
    """Registers a handler for what follows these words. It reads to the end before it changes anything."""

    def register(handler: Handler) -> Handler:
        STATEMENTS.update(dict.fromkeys(beginnings, handler))
        return handler

    return register


class Cursor:
    def __init__(self, queries: Queries, text: str, tokens: list[Token]) -> None:
        self.queries, self.text, self._tokens, self._at = queries, text, tokens, 0
        self.catalog = queries.session.catalog
        self.names = self.catalog._names

    @property
    def is_at_end(self) -> bool:
        return self._at == len(self._tokens)

    def fail(self, wanted: str) -> NoReturn:
        if self.is_at_end:
            raise syntax_error(self.text, len(self.text.rstrip()), f"Expected {wanted} at the end")
        token = self._tokens[self._at]
        raise syntax_error(self.text, token.start, f"Expected {wanted}, but {token.text!r} is wrong or not supported")

    def _word(self, at: int) -> str:
        """Keywords and symbols, in upper case. Some tokens are several words."""
        is_word = at < len(self._tokens) and self._tokens[at].token_type not in (*_STRINGS, TokenType.IDENTIFIER)
        return self._tokens[at].text.upper() if is_word else "\0"

    def accept(self, *choices: str) -> str | None:
        for choice in choices:
            for count in range(1, choice.count(" ") + 2):
                if " ".join(map(self._word, range(self._at, self._at + count))) == choice:
                    self._at += count
                    return choice
        return None

    def sees(self, *words: str) -> bool:
        return self._word(self._at) in words

    def sees_string(self) -> bool:
        return not self.is_at_end and self._tokens[self._at].token_type in _STRINGS

    def sees_query(self) -> bool:
        return (
            self._word(next(at for at in range(self._at, len(self._tokens) + 1) if self._word(at) != "("))
            in _QUERY_WORDS
        )

    def expect(self, *choices: str) -> str:
        return self.accept(*choices) or self.fail(" or ".join(choices))

    def end(self) -> None:
        if not self.is_at_end:
            self.fail("the end of the statement")

    def _take(self) -> str:
        self._at += 1
        return self._tokens[self._at - 1].text

    def string(self) -> str:
        return self._take() if self.sees_string() else self.fail("a string in quotes")

    def identifier(self) -> str:
        is_quoted = not self.is_at_end and self._tokens[self._at].token_type == TokenType.IDENTIFIER
        return self._take() if is_quoted or self._word(self._at).replace("_", "").isalnum() else self.fail("a name")

    def name(self) -> Sequence[str]:
        if self.accept("IDENTIFIER ("):
            parts = self.queries.expressions.identifier(self._expression())
            self.expect(")")
            return parts
        return self.separated(self.identifier, ".")

    def last_name(self) -> Sequence[str]:
        name = self.name()
        self.end()
        return name

    def separated(self, item: Callable[[], Item], separator: str = ",") -> list[Item]:
        items = [item()]
        while self.accept(separator):
            items.append(item())
        return items

    def listed(self, item: Callable[[], Item]) -> list[Item]:
        self.expect("(")
        items = self.separated(item)
        self.expect(")")
        return items

    def _until(self, *stops: str, brackets: str = "()") -> list[Token]:
        start, depth = self._at, 0
        while not self.is_at_end and (depth or not self.sees(",", ")", *stops)):
            depth += self.sees(*brackets[::2]) - self.sees(*brackets[1::2])
            self._at += 1
        return self._tokens[start : self._at]

    def _source(self, tokens: Sequence[Token]) -> str:
        return self.text[tokens[0].start : tokens[-1].end + 1]

    def _expression(self) -> exp.Expr:
        return tree_of(self.text, self._until() or self.fail("a value"), is_query=False)

    def column(self) -> StructField:
        """If no type is written, it is void."""
        name, kind = (
            self.identifier(),
            self._until("NOT", "COMMENT", "DEFAULT", "GENERATED", "PRIMARY KEY", brackets="()<>"),
        )
        # As in Spark, tables of files don't enforce it.
        self.accept("NOT NULL")
        metadata = {"comment": self.string()} if self.accept("COMMENT") else None
        return StructField(name, parse_type(self._source(kind)) if kind else NULL, True, metadata)

    def properties(self) -> dict[str, str]:
        def pair() -> tuple[str, str]:
            key = self.string() if self.sees_string() else ".".join(self.name())
            self.accept("=")
            return key, self.string() if self.sees_string() else self._source(self._until() or self.fail("a value"))

        return dict(self.listed(pair))

    def partition(self) -> dict[str, Expr | None]:
        def pair() -> tuple[str, Expr | None]:
            name = self.identifier().lower()
            return name, resolved(self.queries.expressions.one(self._expression())) if self.accept("=") else None

        return dict(self.listed(pair)) if self.accept("PARTITION") else {}

    def query_tree(self) -> tuple[str, exp.Expr]:
        """All that is left, also as text."""
        tokens = self._tokens[self._at :] or self.fail("a query")
        self._at = len(self._tokens)
        return self._source(tokens), tree_of(self.text, tokens, is_query=True)

    def query(self) -> Plan:
        return self.queries.plan(self.query_tree()[1])
