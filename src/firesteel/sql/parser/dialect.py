"""sqlglot's Spark dialect, changed to keep what was written, and a check that nothing in a tree will be overlooked."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NoReturn

from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import ErrorLevel, ParseError, TokenError
from sqlglot.parser import Parser
from sqlglot.parsers.spark import SparkParser
from sqlglot.tokens import Token, TokenType

from firesteel.errors import AnalysisException, ParseException

_UNITS = {"YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND"}
# These mean nothing in a query, so they may name columns.
_PLAIN_WORDS = {"ALTER", "CREATE", "DROP", "GLOB", "GRANT", "NOTNULL", "RETURNING", "REVOKE", "ROLLBACK", "XOR"}
_PLAIN_WORDS |= {"LOCK", "UNCACHE"}
# These name columns where only a value can follow, as in `WHERE offset > 0`.
_AMBIGUOUS_WORDS = {"CUBE", "FETCH", "ILIKE", "LIKE", "LIMIT", "MINUS", "OFFSET", "QUALIFY", "REGEXP", "ROLLUP"}
_OPERATORS = "COMMA EQ NEQ LT LTE GT GTE PLUS DASH SLASH MOD DPIPE AND OR"
_OPENINGS = "L_PAREN SELECT DISTINCT WHERE HAVING ON WHEN THEN ELSE GROUP_BY ORDER_BY PARTITION_BY"
_BEFORE_VALUES = {None, *[TokenType[name] for name in f"{_OPERATORS} {_OPENINGS}".split()]}
# So does FROM, if no table can follow.
_AFTER_VALUES = {None, *[TokenType[name] for name in f"{_OPERATORS} R_PAREN ALIAS FROM IS IN LIKE".split()]}
_NEED_MORE = (TokenType.COMMA, TokenType.ON, TokenType.ALIAS, TokenType.GROUP_BY, TokenType.USING)
_ENDINGS = (None, TokenType.R_PAREN, TokenType.WHERE, TokenType.GROUP_BY, TokenType.HAVING, TokenType.ORDER_BY)
_MODIFIERS = "with_ order sort distribute cluster limit offset"
_DECORATIONS = "alias pivots sample joins laterals"

# The parts of each kind of node that are translated. Any other is refused.
_UNDERSTOOD = {
    kind: frozenset(parts.split())
    for kinds, parts in {
        "Select": f"expressions hint distinct from_ joins laterals where group having windows qualify {_MODIFIERS}",
        "Union Intersect Except": f"this expression distinct {_MODIFIERS}",
        "Subquery": f"this {_DECORATIONS} {_MODIFIERS}",
        "Values": f"expressions {_DECORATIONS} {_MODIFIERS}",
        "Table": f"this db catalog {_DECORATIONS}",
        "TableAlias": "this columns",
        "TableSample": "percent size seed bucket_numerator bucket_denominator",
        "Join": "this side kind method on using pivots",
        "Lateral": "this view outer alias",
        "Pivot": "expressions fields unpivot include_nulls alias columns pivot_column_naming",
        "With": "expressions recursive",
        "CTE Alias PivotAlias": "this alias",
        "Group": "expressions rollup cube grouping_sets all",
        "Limit Offset": "expression",
        "Ordered": "this desc nulls_first",
        "Order Sort Distribute Cluster Hint Distinct Tuple Rollup Cube GroupingSets Concat": "expressions",
        "Anonymous JoinHint Aliases Bracket Lambda": "this expressions",
        "Column": "this table db catalog",
        "Identifier": "this quoted",
        "Literal": "this is_string",
        "Star": "except_",
        "Cast TryCast": "this to safe",
        "Case": "this ifs default",
        "If": "this true",
        "Between": "this low high",
        "In": "this expressions query",
        "Like ILike Is": "this expression negate",
        "Window": "this partition_by order spec alias over",
        "WindowSpec": "kind start start_side end end_side",
        "Div Mod IntDiv DPipe": "this expression safe",
        "Interval": "this unit",
    }.items()
    for kind in kinds.split()
}
_OPERANDS = frozenset(["this", "expression"])


def _call(name: str, *args: exp.Expr | None) -> exp.Anonymous:
    return exp.Anonymous(this=name, expressions=[arg for arg in args if arg is not None])


class _Tokenizer(Spark.Tokenizer):
    # sqlglot would take all that follows one of these words as a single token.
    COMMANDS: ClassVar[set[TokenType]] = set()
    KEYWORDS: ClassVar[dict[str, TokenType]] = {
        word: kind for word, kind in Spark.Tokenizer.KEYWORDS.items() if word not in _PLAIN_WORDS
    }
    STRING_ESCAPES: ClassVar[list[str]] = ["\\", "'", '"']


class _Parser(SparkParser):
    """Leaves every call anonymous, as sqlglot's own classes reorder arguments and convert formats."""

    FUNCTIONS: ClassVar[dict[str, Callable[..., Any]]] = {}
    NO_PAREN_FUNCTIONS: ClassVar[dict[TokenType, Any]] = {}
    NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Callable[..., Any]]] = {"CASE": lambda self: self._parse_case()}
    ID_VAR_TOKENS = SparkParser.ID_VAR_TOKENS | {TokenType.SESSION_USER}
    FUNCTION_PARSERS: ClassVar[dict[str, Callable[..., Any]]] = {
        "CAST": lambda self: self._cast(is_try=False),
        "TRY_CAST": lambda self: self._cast(is_try=True),
        "EXTRACT": lambda self: self._extract(),
        "TRIM": lambda self: self._trim(),
        "SUBSTRING": lambda self: self._with_words("substring", "FROM", "FOR"),
        "SUBSTR": lambda self: self._with_words("substr", "FROM", "FOR"),
        "OVERLAY": lambda self: self._with_words("overlay", "PLACING", "FROM", "FOR"),
        "POSITION": lambda self: self._with_words("position", "IN"),
    }
    PLACEHOLDER_PARSERS: ClassVar[dict[TokenType, Callable[..., Any]]] = {
        TokenType.COLON: SparkParser.PLACEHOLDER_PARSERS[TokenType.COLON],
        TokenType.PLACEHOLDER: lambda self: self._numbered_parameter(),
    }

    def _parse_group(self, skip_group_by_token: bool = False) -> exp.Group | None:
        # As the first key, `window` is the function or its column, which sqlglot would take for a WINDOW clause.
        if self._match_pair(TokenType.GROUP_BY, TokenType.WINDOW, advance=False):
            self._next.token_type = TokenType.VAR
        return super()._parse_group(skip_group_by_token)

    def _numbered_parameter(self) -> exp.Expr:
        before = sum(token.token_type == TokenType.PLACEHOLDER for token in self._tokens[: self._index - 1])
        return exp.Placeholder(this=str(before))

    def _with_words(self, name: str, *words: str) -> exp.Expr:
        """A call whose arguments are separated by these words, or else by commas."""
        args = [self._parse_bitwise()]
        for word in words:
            if not self._match_text_seq(word):
                break
            args.append(self._parse_bitwise())
        while self._match(TokenType.COMMA):
            args.append(self._parse_disjunction())
        return self._closed(_call(name, *args))

    def _closed(self, call: exp.Expr) -> exp.Expr:
        if not self._match(TokenType.R_PAREN, advance=False):
            self.raise_error("Expecting )")
        return call

    def _cast(self, is_try: bool) -> exp.Expr:
        """The type stays text, for `sql.ddl`."""
        value = self._parse_assignment()
        if not self._match(TokenType.ALIAS):
            self.raise_error("Expecting AS")
        first, depth, kind = self._curr, 0, exp.DataType(this=exp.DType.UNKNOWN)
        while self._curr and (depth or self._curr.token_type != TokenType.R_PAREN):
            depth += {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}.get(self._curr.token_type, 0)
            self._advance()
        cast = self._closed(self.expression(exp.TryCast(this=value, to=kind, safe=is_try)))
        kind.meta["text"] = self._find_sql(first, self._prev)
        return cast

    def _extract(self) -> exp.Expr:
        self._advance()
        field = exp.Literal.string(self._prev.text)
        if not self._match_set((TokenType.FROM, TokenType.COMMA)):
            self.raise_error("Expecting FROM")
        return self._closed(_call("extract", field, self._parse_bitwise()))

    def _trim(self) -> exp.Expr:
        side = self._prev.text.upper() if self._match_texts(("BOTH", "LEADING", "TRAILING")) else "BOTH"
        name = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}[side]
        self._match(TokenType.FROM)
        return self._with_words(name, "FROM")

    def _parse_types(self, *args: Any, **options: Any) -> exp.Expr | None:
        first = self._curr
        # In map(null, 1), sqlglot would first try to read null as a type.
        if first.token_type in self.NESTED_TYPE_TOKENS and self._next.token_type == TokenType.L_PAREN:
            return None
        if (kind := super()._parse_types(*args, **options)) is not None:
            kind.meta["text"] = self._find_sql(first, self._prev)
        return kind

    def build_cast(self, strict: bool, **parts: Any) -> exp.Expr:
        # The tokenizer turns 1L into 1::L.
        if (suffix := self._prev.text.upper()) in _Tokenizer.NUMERIC_LITERALS and parts["this"].is_number:
            return exp.Literal(this=parts["this"].name + suffix, is_string=False)
        return exp.TryCast(**parts)

    def _parse_interval(self, *_: Any, **__: Any) -> exp.Interval | None:
        """Keeps the text of a literal, such as `1 day 2 hours` or `'1-2' year to month`, whole."""
        start = self._index
        if not self._match(TokenType.INTERVAL):
            return None
        while self._amount_and_unit():
            pass
        if self._index == start + 1 and not self._match(TokenType.STRING):
            self._retreat(start)
            return None
        return exp.Interval(this=exp.Literal.string(self._find_sql(self._tokens[start + 1], self._prev)))

    def _amount_and_unit(self) -> bool:
        start = self._index
        self._match_set((TokenType.PLUS, TokenType.DASH))
        if self._match_set((TokenType.NUMBER, TokenType.STRING)) and self._unit():
            return not self._match_text_seq("TO") or self._unit()
        self._retreat(start)
        return False

    def _unit(self) -> bool:
        return bool(self._match_texts(_UNITS | {f"{unit}S" for unit in _UNITS}))

    def _parse_unary_plus(self) -> exp.Expr | None:
        return self.expression(exp.Pos(this=self._parse_unary()))

    def _parse_bracket(self, this: exp.Expr | None = None) -> exp.Expr | None:
        """Always a subscript: sqlglot would take `array(1)[0]` for a constructor."""
        while this and self._match(TokenType.L_BRACKET):
            this = exp.Bracket(this=this, expressions=[self._parse_disjunction()])
            if not (this.expressions[0] and self._match(TokenType.R_BRACKET)):
                self.raise_error("Expecting an index and ]")
        return this

    def _parse_csv(self, parse_method: Callable[[], Any], sep: TokenType = TokenType.COMMA) -> list[Any]:
        """sqlglot's own passes over an item that is missing, as in `a,,b`."""
        items = [parse_method()]
        while self._match(sep):
            items.append(parse_method())
            if items[-1] is None or items[-2] is None:
                self.raise_error("An item of the list is missing")
        return [item for item in items if item is not None]

    def _parse_select_query(self, *args: Any, **options: Any) -> exp.Expr | None:
        if self._curr.token_type == TokenType.TABLE and self._next.token_type in self.ID_VAR_TOKENS:
            self._advance()
            return self._parse_query_modifiers(
                exp.Select(expressions=[exp.Star()], from_=exp.From(this=self._parse_table_parts()))
            )
        return super()._parse_select_query(*args, **options)


_DIALECT = Spark()


def syntax_error(text: str, offset: int, fault: str) -> ParseException:
    start = text.rfind("\n", 0, offset) + 1
    line, column = text.count("\n", 0, offset) + 1, offset - start
    shown = text[start:].partition("\n")[0][max(0, column - 80) : column + 40]
    return ParseException(
        f"[PARSE_SYNTAX_ERROR] {fault} (line {line}, column {column + 1})\n{shown}\n{'-' * min(column, 80)}^"
    )


def tokens_of(text: str) -> list[Token]:
    tokenizer = _Tokenizer(_DIALECT)
    try:
        return tokenizer.tokenize(text)
    except TokenError:
        end = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        start = len(text) - len(text[end:].lstrip())
        raise syntax_error(text, start, "A quotation or a comment is not closed, or a literal is malformed") from None


def tree_of(text: str, tokens: list[Token], is_query: bool) -> exp.Expr:
    """A query, or else an expression that may have an alias. `tokens` are some or all of those of `text`."""
    _free_words(tokens)
    _check_tokens(text, tokens)
    parser = _Parser(dialect=_DIALECT)
    try:
        trees = parser._parse(_query if is_query else _Parser._parse_expression, tokens, text)
    except ParseError as error:
        where = error.errors[0]
        found = (t for t in tokens if (t.line, t.col) == (where["line"], where["col"]))
        fault = "Something is missing" if where["description"].startswith("Required") else where["description"]
        token = next(found, tokens[-1])
        raise syntax_error(
            text, token.start, f"Syntax error at or near {token.text!r}: {fault.partition(' but got')[0]}"
        ) from None
    if len(trees) != 1 or trees[0] is None:
        wanted = "query" if is_query else "expression"
        raise syntax_error(text, tokens[0].start if tokens else len(text), f"Expected one {wanted}")
    for node in trees[0].walk(prune=lambda node: isinstance(node, exp.DataType)):
        understood = _UNDERSTOOD.get(type(node).__name__, _OPERANDS)
        if not isinstance(node, exp.DataType):
            for part in (part for part, value in node.args.items() if value and part not in understood):
                refuse(node, f" (its {part.strip('_')})")
    return trees[0]


def _with_neighbours(tokens: list[Token]) -> Iterator[tuple[Token, TokenType | None, TokenType | None]]:
    kinds = [None, *[token.token_type for token in tokens], None]
    return zip(tokens, kinds, kinds[2:], strict=False)


def _free_words(tokens: list[Token]) -> None:
    """Spark reserves almost no words."""
    for token, before, after in _with_neighbours(tokens):
        word = token.text.upper()
        is_name = after in _AFTER_VALUES if word == "FROM" else word in _AMBIGUOUS_WORDS and after != TokenType.L_PAREN
        if is_name and before in _BEFORE_VALUES and token.token_type == _Tokenizer.KEYWORDS.get(word):
            token.token_type = TokenType.VAR


def _check_tokens(text: str, tokens: list[Token]) -> None:
    """sqlglot would read `JOIN t ON WHERE ...` as a join with no condition, and rewrites pipes loosely."""
    for token, before, after in _with_neighbours(tokens):
        if token.token_type in _NEED_MORE and after in _ENDINGS and before not in (TokenType.DOT, TokenType.ALIAS):
            raise syntax_error(text, token.start, f"Something is missing after {token.text!r}")
        if token.token_type == TokenType.PIPE_GT:
            raise syntax_error(text, token.start, "Pipe syntax is not supported")


def _query(parser: Parser) -> exp.Expr | None:
    return parser._parse_query_modifiers(parser._parse_set_operations(parser._parse_select(table=True)))


def refuse(node: exp.Expr, detail: str = "") -> NoReturn:
    shown = node.sql(_DIALECT, unsupported_level=ErrorLevel.IGNORE)
    raise AnalysisException(f"[UNSUPPORTED_FEATURE] This SQL is not supported{detail}: {shown[:200]}")
