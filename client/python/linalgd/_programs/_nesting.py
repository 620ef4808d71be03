"""Takes tuples, lists and dicts apart into their leaves, and puts them together again."""

from collections.abc import Iterator
from typing import Any, TypeAlias

# None for a leaf. Otherwise a container's type, its keys if it has any, and its members' nestings.
Nesting: TypeAlias = tuple[type, tuple[Any, ...], tuple[Any, ...]] | None


def flatten(value: Any, leaves: list[Any]) -> Nesting:
    """Appends to `leaves`."""
    kind = type(value)
    if kind is dict:
        return kind, tuple(value), tuple([flatten(member, leaves) for member in value.values()])
    if kind is tuple or kind is list or (isinstance(value, tuple) and hasattr(kind, "_make")):
        return kind, (), tuple([flatten(member, leaves) for member in value])
    leaves.append(value)
    return None


def flatten_like(nesting: Nesting, value: Any) -> list[Any] | None:
    """What lies in the places of the leaves, lists too. None if `value` has another form."""
    if nesting is None:
        return [value]
    kind, keys, inner = nesting
    same_kind = type(value) is kind
    if not same_kind or len(value) != len(inner) or any(k not in value for k in keys):
        return None
    leaves = []
    for its_nesting, member in zip(inner, [value[k] for k in keys] or value, strict=True):
        if (found := flatten_like(its_nesting, member)) is None:
            return None
        leaves += found
    return leaves


def unflatten(nesting: Nesting, leaves: Iterator[Any]) -> Any:
    if nesting is None:
        return next(leaves)
    kind, keys, inner = nesting
    members = [unflatten(member, leaves) for member in inner]
    if kind is dict:
        return dict(zip(keys, members, strict=True))
    return getattr(kind, "_make", kind)(members)
