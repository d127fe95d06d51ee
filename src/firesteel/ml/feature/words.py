"""Stages that cut text into words, and drop or join those."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from firesteel._ext import features, rewriting
from firesteel.columns import STR, Column, SeqColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException, NotSupportedYet
from firesteel.ml.base import Transformer
from firesteel.ml.feature.stage import EachColumn, Mapper, Output, Words, with_outputs
from firesteel.ml.kernels import computed, input_column
from firesteel.ml.param import Rule, at_least, param
from firesteel.sql.builtins.registry import apply, call
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.runtime.items import Items, offsets_of, positions_in
from firesteel.sql.runtime.printing import joined, texts_of
from firesteel.sql.runtime.text import OnText, cells
from firesteel.sql.runtime.values import dense, filled, nulled, nulls_of
from firesteel.sql.types import INTEGER, STRING, ArrayType, StringType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

_STRINGS = ArrayType(STRING)
_PLAIN_CASE = Rule(
    "a locale with the usual rules of case, unlike tr, az and lt",
    lambda name: name.split("_")[0] not in ("tr", "az", "lt"),
)
# The Snowball project's list (BSD licence), in the form that Spark has from PostgreSQL.
_ENGLISH = """
i me my myself we our ours ourselves you your yours yourself yourselves he him his himself she her hers herself it its
itself they them their theirs themselves what which who whom this that these those am is are was were be been being
have has had having do does did doing a an the and but if or because as until while of at by for with about against
between into through during before after above below to from up down in out on off over under again further then once
here there when where why how all any both each few more most other some such no nor not only own same so than too very
s t can will just don should now i'll you'll he'll she'll we'll they'll i'd you'd he'd she'd we'd they'd i'm you're
he's she's it's we're they're i've we've you've they've isn't aren't wasn't weren't haven't hasn't hadn't don't doesn't
didn't won't wouldn't shan't shouldn't mustn't can't couldn't cannot could here's how's let's ought that's there's
what's when's where's who's why's would
"""


def words_column(dataset: DataFrame, name: str) -> Expr:
    column = input_column(dataset, name, ArrayType, "arrays of strings")
    if column.type._as_nullable() != _STRINGS:
        raise IllegalArgumentException(
            f"The column {name} must hold arrays of strings, not {column.type.simpleString()}"
        )
    return column


def words_in(items: Items, name: str) -> TextColumn:
    if nulls_of(items.values) is not None:
        raise IllegalArgumentException(f"The column {name} has an array with a null in it")
    words: TextColumn = dense(items.values, STRING)
    return words


def _tokens(texts: Expr, pattern: str, are_gaps: bool, shortest: int) -> Output:
    if not are_gaps:
        parts = apply("regexp_extract_all", texts, literal(pattern, STRING), literal(0, INTEGER))
    elif pattern == r"\s" or (pattern == r"\s+" and shortest):
        parts = call("split_at_spaces", OnText(features.split_at_spaces), [texts], _STRINGS)
    else:
        parts = apply("split", texts, literal(pattern, STRING))
    kernel = partial(_long_enough, shortest) if shortest or not are_gaps else _without_empty_ends
    return computed("tokens", kernel, [parts], _STRINGS), {}


def _long_enough(shortest: int, parts: SeqColumn) -> Column:
    words = dense((items := Items(parts)).values, STRING)
    is_long = (_java_lengths(words) if shortest > 1 else words.ends - words.starts) >= shortest
    return parts if is_long.all() else items.only(is_long)


def _java_lengths(words: TextColumn) -> Array:
    """In UTF-16, where a character of four bytes counts twice."""
    data = (words := words.compact()).data
    units = offsets_of((data & 0xC0 != 0x80).view(np.uint8) + (data >= 0xF0))
    lengths: Array = units[words.ends] - units[words.starts]
    return lengths


def _without_empty_ends(parts: SeqColumn) -> Column:
    """As Java's `split`, which leaves only a text with no gap as it is."""
    words = dense((items := Items(parts)).values, STRING)
    is_word = words.ends > words.starts
    if is_word[items.offsets[1:] - 1].all():
        return parts
    ends = np.maximum.accumulate(is_word * np.arange(1, words.length + 1))[items.offsets[1:] - 1]
    starts = items.offsets[:-1]
    return SeqColumn(words, starts, np.maximum(ends, starts + (items.lengths == 1)))


class Tokenizer(Mapper):
    """Lowers the case, and splits at each character of white space."""

    def _output(self, dataset: DataFrame, name: str) -> Output:
        return _tokens(apply("lower", input_column(dataset, name, StringType, "strings")), r"\s", True, 0)


class RegexTokenizer(Mapper):
    pattern = param(str, r"\s+", "a regular expression, in Java's syntax")
    gaps = param(bool, True, "whether the pattern matches what is between tokens, and not the tokens")
    minTokenLength = param(int, 1, "the length below which a token is dropped", at_least(0))
    toLowercase = param(bool, True, "whether the case is lowered first")

    def _output(self, dataset: DataFrame, name: str) -> Output:
        settings, texts = self._settings(), input_column(dataset, name, StringType, "strings")
        texts = apply("lower", texts) if settings.toLowercase else texts
        return _tokens(texts, settings.pattern, settings.gaps, settings.minTokenLength)


class StopWordsRemover(EachColumn, Transformer):
    stopWords = param(list[str], _ENGLISH.split(), "the words to drop")
    caseSensitive = param(bool, False, "whether a word's case must match")
    locale = param(str, "en", "whose rules of case apply", _PLAIN_CASE)

    @staticmethod
    def loadDefaultStopWords(language: str) -> list[str]:
        if language != "english":
            raise NotSupportedYet(f"The only default stop words are english, not {language!r}. Give stopWords a list.")
        return _ENGLISH.split()

    def _transform(self, dataset: DataFrame) -> DataFrame:
        settings = self._settings()
        outputs: dict[str, Output] = {}
        words = settings.stopWords if settings.caseSensitive else _lowered(texts_of(settings.stopWords)).to_list()
        kernel = partial(_without, Words(list(dict.fromkeys(words))), settings.caseSensitive)
        for name, output in self._pairs():
            column = words_column(dataset, name)
            outputs[output] = computed("without_stop_words", kernel, [column], column.type), {}
        return with_outputs(dataset, outputs)


def _lowered(words: Column) -> Column:
    nulls, texts = filled(words, STRING)
    return nulled(TextColumn(STR, *rewriting.change_case(False, texts.length, cells(texts))), nulls)


def _without(unwanted: Words, minds_case: bool, arrays: SeqColumn) -> Column:
    items = Items(arrays)
    return items.only(unwanted.find(items.values if minds_case else _lowered(items.values)) < 0)


class NGram(Mapper):
    n = param(int, 2, "how many words in a row are joined, with spaces", at_least(1))

    def _output(self, dataset: DataFrame, name: str) -> Output:
        kernel = partial(_grams, name, self._settings().n)
        return computed("grams", kernel, [words_column(dataset, name)], ArrayType(STRING, False)), {}


def _grams(name: str, n: int, arrays: SeqColumn) -> Column:
    """Each is a view of the words joined once."""
    words = words_in(items := Items(arrays), name)
    spaced = joined([words, " "], words.length)
    counts = np.maximum(items.lengths - (n - 1), 0)
    firsts = np.repeat(items.offsets[:-1], counts) + positions_in(counts)
    grams = TextColumn(STR, spaced.data, spaced.starts[firsts], spaced.ends[firsts + (n - 1)] - 1)
    return SeqColumn.of_offsets(grams, offsets_of(counts))
