"""Steps that bring the parts of a model file from one format to the next.

A step is declared beside its class, as an argument of `stored`. A file's parts go through every step that is newer
than the file, in order, so no class needs to know its earlier attributes.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

FORMAT_VERSION = 2

Parts = dict[str, Any]
"""A dataclass's fields, or an estimator's parameters and learned attributes."""


@dataclass(frozen=True)
class Migration:
    """What one format changed in one kind. The changes are made in this order.

    Parameters
    ----------
    version : int
        The format that brought them.
    dropped : collection of str
        Names that are gone. Their values are not read, so they may be of kinds that no longer exist.
    renamed : mapping of str to str
        From an old name to the new.
    added : mapping
        New names, with the values that give the old behaviour.
    convert : callable, optional
        From the parts to today's parts, for any other change. Their arrays and models are built by then.
    """

    version: int
    dropped: Collection[str] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)
    added: Mapping[str, Any] = field(default_factory=dict)
    convert: Callable[[Parts], Parts] | None = None


@dataclass
class _Unread:
    node: Any


def migrated(nodes: Parts, version: int, steps: Iterable[Migration], build: Callable[[Any], Any]) -> Parts:
    """Today's parts, from their descriptions in a file of format `version`. `build` makes a value of one."""

    def built(parts: Parts) -> Parts:
        return {name: build(each.node) if isinstance(each, _Unread) else each for name, each in parts.items()}

    parts: Parts = {name: _Unread(node) for name, node in nodes.items()}
    for step in sorted(steps, key=lambda step: step.version):
        if step.version > version:
            parts = {
                step.renamed.get(name, name): each for name, each in parts.items() if name not in step.dropped
            }
            parts = deepcopy(dict(step.added)) | parts
            if step.convert:
                parts = step.convert(built(parts))
    return built(parts)
