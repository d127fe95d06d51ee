"""What a column's metadata says of its values, in Spark's form: names, and which features are categories."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from firesteel.sql.logical.expressions import Expr

_KEY = "ml_attr"


class Feature(NamedTuple):
    """A column of numbers, or a place in a vector. Categories are known by their `values`, or just by `size`."""

    kind: Literal["numeric", "nominal", "binary"] = "numeric"
    name: str | None = None
    values: Sequence[str] | None = None
    size: int | None = None
    is_ordinal: bool | None = None

    @property
    def categories(self) -> int | None:
        """How many there are, if it has categories and that is known."""
        return 2 if self.kind == "binary" else self.size if self.values is None else len(self.values)

    def metadata(self) -> dict[str, Any]:
        return {_KEY: self._json() | ({} if self.kind == "numeric" else {"type": self.kind})}

    def _json(self) -> dict[str, Any]:
        entries: dict[str, Any] = {} if self.values is None else {"vals": list(self.values)}
        for key, value in ("num_vals", self.size), ("ord", self.is_ordinal), ("name", self.name):
            if value is not None:
                entries[key] = value
        return entries


def _feature(kind: Any, entries: dict[str, Any]) -> Feature:
    return Feature(kind, entries.get("name"), entries.get("vals"), entries.get("num_vals"), entries.get("ord"))


def _described(column: Expr) -> dict[str, Any]:
    return dict((getattr(column, "metadata", None) or {}).get(_KEY, {}))


def feature_of(column: Expr) -> Feature:
    """Of a column of numbers, as `kernels.input_column` gives it."""
    entries = _described(column)
    return _feature(entries.get("type", "numeric"), entries)


def size_of(column: Expr) -> int | None:
    """Of a column's vectors, if it is known."""
    return _described(column).get("num_attrs")


def features_of(column: Expr) -> list[Feature] | None:
    """One for each place in a column's vectors, if they are described."""
    entries = _described(column)
    if "attrs" not in entries:
        return None
    features = [Feature()] * entries["num_attrs"]
    for kind, group in entries["attrs"].items():
        for each in group:
            features[each["idx"]] = _feature(kind, each)
    return features


def vector_metadata(features: int | Sequence[Feature]) -> dict[str, Any]:
    """For vectors of this size, or with these features."""
    if isinstance(features, int):
        return {_KEY: {"num_attrs": features}}
    groups: dict[str, list[dict[str, Any]]] = {}
    undescribed = Feature()
    for index, feature in enumerate(features):
        if feature != undescribed:
            groups.setdefault(feature.kind, []).append(feature._json() | {"idx": index})
    return {_KEY: {"num_attrs": len(features), "attrs": groups}}
