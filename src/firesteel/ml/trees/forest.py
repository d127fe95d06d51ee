"""Decision trees as flat arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from firesteel._ext.trees import add_leaves, find_leaves
from firesteel.columns.column import Array
from firesteel.ml.linalg.columns import Rows, dense_pieces
from firesteel.sql.runtime.printing import print_reals

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


# A row goes to `left` if its feature is at most `threshold`, and otherwise to the node after that. If the feature has
# `categories`, then `goes_left[first_category + value]` decides. A leaf is its own `left`, with an infinite threshold.
NODE = np.dtype(
    [("feature", "i4"), ("left", "i4"), ("first_category", "i4"), ("categories", "i4"), ("threshold", "f8")]
)


def leaves(first: int, count: int) -> Array:
    nodes = np.zeros(count, NODE)
    nodes["left"], nodes["threshold"] = np.arange(first, first + count), np.inf
    return nodes


def java_text(numbers: ArrayLike) -> list[str]:
    return print_reals(np.asarray(numbers, float)).to_list()


@dataclass(frozen=True)
class Forest:
    """For each node, `values` has the weight of each class, or else the mean and the variance of the label.

    `weights` are those of the training rows that reached it, and `gains` the fall in impurity at its split.
    """

    nodes: Array
    goes_left: Array
    roots: Array
    values: Array
    weights: Array
    gains: Array

    @classmethod
    def joined(cls, forests: Sequence[Forest]) -> Forest:
        moved, nodes, categories = [], 0, 0
        for forest in forests:
            moved.append(replace(forest, nodes=forest.nodes.copy(), roots=forest.roots + np.int32(nodes)))
            moved[-1].nodes["left"] += nodes
            moved[-1].nodes["first_category"] += categories
            nodes, categories = nodes + len(forest.nodes), categories + len(forest.goes_left)
        return cls(**{name: np.concatenate([part.arrays()[name] for part in moved]) for name in moved[0].arrays()})

    def arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def is_leaf(self) -> Array:
        return np.equal(self.nodes["left"], np.arange(len(self.nodes)))

    @cached_property
    def levels(self) -> list[Array]:
        """The nodes that split, at each depth that has any."""
        return self._splits_below(self.roots, self.is_leaf)

    def _splits_below(self, level: Array, is_leaf: Array) -> list[Array]:
        levels = []
        while len(splits := level[~is_leaf[level]]):
            levels.append(splits)
            level = self._children(splits).ravel()
        return levels

    def _children(self, splits: Array) -> Array:
        return np.add.outer(self.nodes["left"][splits], np.arange(2))

    @cached_property
    def tree_numbers(self) -> Array:
        """Of each node."""
        numbers = np.zeros(len(self.nodes), np.intp)
        numbers[self.roots] = np.arange(len(self.roots))
        for splits in self.levels:
            numbers[self._children(splits)] = numbers[splits, None]
        return numbers

    def tree(self, number: int) -> Forest:
        return self._reached_from(self.roots[number : number + 1], self.is_leaf)

    def pruned(self, predictions: Array) -> Forest:
        """Without the splits below which every leaf predicts the same."""
        is_leaf, predictions = self.is_leaf.copy(), predictions.copy()
        for splits in reversed(self.levels):
            left = self.nodes["left"][splits]
            is_leaf[splits] = is_leaf[left] & is_leaf[left + 1] & (predictions[left] == predictions[left + 1])
            predictions[splits] = predictions[left]
        return self._reached_from(self.roots, is_leaf)

    def _reached_from(self, roots: Array, is_leaf: Array) -> Forest:
        children = [self._children(splits).ravel() for splits in self._splits_below(roots, is_leaf)]
        kept = np.sort(np.concatenate([roots, *children]))
        nodes, splits = leaves(0, len(kept)), ~is_leaf[kept]
        nodes[splits] = self.nodes[kept[splits]]
        nodes["left"][splits] = np.searchsorted(kept, nodes["left"][splits])
        roots = np.searchsorted(kept, roots).astype(np.int32)
        return Forest(nodes, self.goes_left, roots, self.values[kept], self.weights[kept], self.gains[kept] * splits)

    def totals(self, rows: Rows, values: Array) -> Array:
        """For each row, the sum over the trees of its leaf's row of `values`."""
        totals = np.zeros((rows.shape[0], values.shape[1]))
        for part, dense, nodes in self._dense(rows):
            add_leaves(dense, nodes, self.goes_left, self.roots, values, totals[part])
        return totals

    def weighted_means(self, tree_weights: Sequence[float]) -> Array:
        """As `values` for `totals`: each node's mean label times its tree's weight."""
        return np.multiply(self.values[:, :1], np.asarray(tree_weights)[self.tree_numbers, None])

    def leaves_of(self, rows: Rows) -> Array:
        """The node at which each row ends in each tree."""
        found = np.empty((rows.shape[0], len(self.roots)), np.int32)
        for part, dense, nodes in self._dense(rows):
            ends = np.empty((len(self.roots), len(dense)), np.int32)
            find_leaves(dense, nodes, self.goes_left, self.roots, ends)
            found[part] = ends.T
        return found

    def _dense(self, rows: Rows) -> Iterator[tuple[slice, Array, Array]]:
        if isinstance(rows, np.ndarray):
            yield slice(None), rows, self.nodes
            return
        used, nodes = self._narrowed
        yield from ((part, dense, nodes) for part, dense in dense_pieces(rows, used))

    @cached_property
    def _narrowed(self) -> tuple[Array, Array]:
        """The features that the trees use, and the nodes for rows of just those."""
        nodes = self.nodes.copy()
        used, nodes["feature"] = np.unique(nodes["feature"], return_inverse=True)
        return used, nodes

    @cached_property
    def leaf_numbers(self) -> Array:
        """Each leaf's place in its tree, from the left."""
        left, below, before = self.nodes["left"], np.ones(len(self.nodes)), np.zeros(len(self.nodes))
        for splits in reversed(self.levels):
            below[splits] = below[left[splits]] + below[left[splits] + 1]
        for splits in self.levels:
            before[left[splits]], before[left[splits] + 1] = before[splits], before[splits] + below[left[splits]]
        return before

    def describe(self, at: int, predictions: Sequence[str], indent: int) -> Iterator[str]:
        """The lines of `toDebugString` for a node and all below it."""
        feature, left, first, categories, threshold = self.nodes[at].item()
        margin = " " * indent
        if left == at:
            yield f"{margin}Predict: {predictions[at]}\n"
            return
        tests = [f"{sign} {java_text([threshold])[0]}" for sign in ("<=", ">")]
        if categories:
            members = ",".join(java_text(np.flatnonzero(self.goes_left[first : first + categories])))
            tests = [f"in {{{members}}}", f"not in {{{members}}}"]
        for word, test, child in zip(("If", "Else"), tests, (left, left + 1), strict=True):
            yield f"{margin}{word} (feature {feature} {test})\n"
            yield from self.describe(child, predictions, indent + 1)
