"""What the feature stages share: their columns, and lookups of words."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from firesteel.columns import Column
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.base import Transformer
from firesteel.ml.kernels import with_columns
from firesteel.ml.param import Params, Rule, one_of, param
from firesteel.ml.param.shared import HasInputCol, HasInputCols, HasOutputCol, HasOutputCols
from firesteel.ml.util import Saved
from firesteel.operators.keys import KeyTable
from firesteel.sql.builtins.registry import call
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.printing import texts_of
from firesteel.sql.runtime.values import present
from firesteel.sql.types import STRING, DataType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

# A new column's values, and its metadata.
Output = tuple[Expr, dict[str, Any]]

NOT_NAN = Rule("numbers; Imputer can fill in those that are missing", lambda values: values == values)


class Stage(Params, Saved):
    # The parameters that its repr shows, after what it has learned.
    _shown: ClassVar[tuple[str, ...]] = ()

    def _required(self, name: str) -> Any:
        if (value := getattr(self._settings(), name)) is None:
            raise IllegalArgumentException(f"{self.uid} needs the parameter {name}")
        return value

    def _facts(self) -> dict[str, Any]:
        return {}

    def __repr__(self) -> str:
        facts = self._facts() | {name: self.getOrDefault(name) for name in self._shown if self.isDefined(name)}
        texts = [f"{name}={str(value).lower() if isinstance(value, bool) else value}" for name, value in facts.items()]
        return f"{type(self).__name__}: uid={self.uid}, {', '.join(texts)}" if texts else self.uid


class OneColumn(Stage, HasInputCol, HasOutputCol):
    pass


class Mapper(OneColumn, Transformer):
    """Makes one column of another."""

    def _output(self, dataset: DataFrame, name: str) -> Output:
        raise NotImplementedError

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return with_outputs(dataset, {self._required("outputCol"): self._output(dataset, self._required("inputCol"))})


class EachColumn(OneColumn, HasInputCols, HasOutputCols):
    """Takes either `inputCol` and `outputCol`, or `inputCols` and `outputCols`."""

    def _pairs(self) -> list[tuple[str, str]]:
        if self.isSet("inputCol") == self.isSet("inputCols"):
            raise IllegalArgumentException(f"{self.uid} needs exactly one of the parameters inputCol and inputCols")
        outputs = self._for_each("outputCol", "outputCols")
        if len(set(outputs)) < len(outputs):
            raise IllegalArgumentException(f"The outputCols of {self.uid} must differ, but are {outputs}")
        return list(zip(self._for_each("inputCol", "inputCols"), outputs, strict=True))

    def _for_each(self, single: str, several: str, can_share: bool = False) -> list[Any]:
        """A parameter's value for each column. If they `can_share`, the single form may serve several columns."""
        inputs = self._settings().inputCols
        is_single = inputs is None or (can_share and not self.isSet(several))
        used, unused = (single, several) if is_single else (several, single)
        if self.isSet(unused):
            form = "inputCol" if inputs is None else "inputCols"
            raise IllegalArgumentException(f"With {form}, {self.uid} takes {used}, so {unused} must not be set")
        if is_single:
            return [self._required(single)] * (1 if inputs is None else len(inputs))
        if len(values := self._required(several)) != len(inputs):
            raise IllegalArgumentException(f"{self.uid} has {len(inputs)} inputCols, but {len(values)} {several}")
        return list(values)

    def _fitted_pairs(self, learned: Sequence[Any]) -> list[tuple[str, str, Any]]:
        """Each with what a model has learned of it."""
        if len(pairs := self._pairs()) != len(learned):
            raise IllegalArgumentException(f"{self.uid} was fitted to {len(learned)} columns, not {len(pairs)}")
        return [(*pair, each) for pair, each in zip(pairs, learned, strict=True)]


class HandlesInvalid(Params):
    handleInvalid = param(
        str, "error", "what to do with a row that has an invalid value", one_of("error", "skip", "keep")
    )


def with_outputs(dataset: DataFrame, outputs: dict[str, Output]) -> DataFrame:
    columns = {name: values for name, (values, _) in outputs.items()}
    return with_columns(dataset, columns, {name: metadata for name, (_, metadata) in outputs.items()})


def of_columns(
    name: str, kernel: Callable[..., Column], inputs: Sequence[Expr], result: DataType, nullable: bool = True
) -> Expr:
    """As `computed`, for a kernel that takes the columns as they are stored, nulls and all."""
    return call(name, kernel, inputs, result, "nulls", nullable, detail=kernel)


class Words:
    """Finds strings in a list of distinct ones. Its hash table is built where it is used."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words

    def __reduce__(self) -> tuple[Any, ...]:
        return Words, (self.words,)

    @cached_property
    def texts(self) -> Column:
        return texts_of(self.words)

    @cached_property
    def _table(self) -> KeyTable:
        table = KeyTable(len(self.words), keeps_keys=False)
        table.add(self.texts)
        return table

    def find(self, texts: Column) -> Array:
        """Each one's index, or -1, as for a null."""
        rows, there = present(texts, STRING)
        if rows is None:
            return self._table.find(there)
        indices = np.full(texts.length, -1, np.int32)
        indices[rows] = self._table.find(there)
        return indices


def distinct(words: Sequence[str], what: str) -> list[str]:
    if len(set(words)) < len(words):
        raise IllegalArgumentException(f"{what} must all differ")
    return list(words)
