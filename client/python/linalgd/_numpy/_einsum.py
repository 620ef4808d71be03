"""Einstein sums, as diagonals, sums and matrix products."""

import math
import re
from collections import Counter
from typing import NamedTuple

from numpy.typing import DTypeLike

from linalgd._array import Array
from linalgd._errors import bad_value
from linalgd._numpy._options import not_remote
from linalgd.array_api._operands import Operand, arrays, promoted

_TERM = re.compile(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*")
# The labels of the axes that an ellipsis stands for.
_BATCH = "01234567"


class _Term(NamedTuple):
    x: Array
    labels: str

    def arranged(self, *groups: str) -> Array:
        """With one axis for each group of labels."""
        extents = dict(zip(self.labels, self.x.shape, strict=True))
        ordered = self.x.transpose([self.labels.index(label) for label in "".join(groups)])
        return ordered.reshape([math.prod(extents[label] for label in group) for group in groups])

    def summed_to(self, needed: str) -> "_Term":
        axes = tuple(i for i, label in enumerate(self.labels) if label not in needed)
        kept = "".join(label for label in self.labels if label in needed)
        return _Term(self.x.sum(axes, self.x.dtype), kept) if axes else self


def _labels(term: str, rank: int) -> str:
    spare = rank - len(term.replace("...", ""))
    if not _TERM.fullmatch(term) or spare < 0 or (spare and "..." not in term):
        raise bad_value(f"einsum: {term!r} does not label an array of {rank} axes")
    return term.replace("...", _BATCH[len(_BATCH) - spare :])


def _output(given: str | None, inputs: str) -> str:
    batch = "".join(sorted(set(inputs) & set(_BATCH)))
    if given is None:
        return batch + "".join(
            sorted(k for k, n in Counter(inputs).items() if n == 1 and k.isalpha())
        )
    labels = given.replace("...", batch)
    unique = len(set(labels)) == len(labels)
    if not (_TERM.fullmatch(given) and unique and set(batch) <= set(labels) <= set(inputs)):
        raise bad_value(
            f"einsum: the output {given!r} must name labels of the inputs, each once,"
            " and have an ellipsis if they have axes for one"
        )
    return labels


def _simplified(x: Array, labels: str, extents: dict[str, int]) -> _Term:
    """Without repeated labels, and without the axes that broadcast."""
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            i, j = labels.index(label), labels.rindex(label)
            if x.shape[i] != x.shape[j]:
                raise bad_value(f"einsum: {label!r} labels axes of {x.shape[i]} and {x.shape[j]}")
            x, labels = (
                x.diagonal(0, i, j),
                labels[:i] + labels[i + 1 : j] + labels[j + 1 :] + label,
            )
    kept = [label for label, n in zip(labels, x.shape, strict=True) if n == extents[label]]
    return _Term(x[tuple(slice(None) if label in kept else 0 for label in labels)], "".join(kept))


def _contracted(a: _Term, b: _Term, needed: str, extents: dict[str, int]) -> _Term:
    a, b = a.summed_to(needed + b.labels), b.summed_to(needed + a.labels)
    batch = "".join(k for k in a.labels if k in b.labels and k in needed)
    inner = "".join(k for k in a.labels if k in b.labels and k not in needed)
    rows = "".join(k for k in a.labels if k not in b.labels)
    columns = "".join(k for k in b.labels if k not in a.labels)
    left, right = a.arranged(batch, rows, inner), b.arranged(batch, inner, columns)
    if not inner:
        product = left * right
    elif batch and not rows and not columns:
        product = (left.mT * right).sum(1, left.dtype)
    else:
        product = left @ right
    labels = batch + rows + columns
    return _Term(product.reshape([extents[label] for label in labels]), labels)


def einsum(
    subscripts: str, *operands: Operand, dtype: DTypeLike | None = None, optimize: object = False
) -> Array:
    """Contracts the operands from left to right."""
    if not isinstance(subscripts, str):
        raise not_remote("einsum with lists of labels")
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(operands):
        raise bad_value(f"einsum: {subscripts!r} is for {len(terms)} operands, not {len(operands)}")
    given = arrays(*operands)
    given = (
        promoted("einsum", *given)
        if dtype is None
        else [x.astype(dtype, copy=False) for x in given]
    )
    labels = [_labels(term, x.ndim) for term, x in zip(terms, given, strict=True)]
    extents: dict[str, int] = {}
    for label, n in zip("".join(labels), (n for x in given for n in x.shape), strict=True):
        if extents.get(label, 1) == 1:
            extents[label] = n
        elif n not in (1, extents[label]):
            shown = label if label.isalpha() else "..."
            raise bad_value(f"einsum: {shown!r} labels axes of {extents[label]} and {n}")
    wanted = _output(output if arrow else None, "".join(labels))
    result, *rest = (_simplified(x, own, extents) for x, own in zip(given, labels, strict=True))
    for i, term in enumerate(rest):
        needed = wanted + "".join(later.labels for later in rest[i + 1 :])
        result = _contracted(result, term, needed, extents)
    result = result.summed_to(wanted)
    return result.x.transpose([result.labels.index(label) for label in wanted])
