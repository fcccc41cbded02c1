"""Reading YAML, and refusing what PyYAML would misread or exhaust the memory on."""

from pathlib import Path
from typing import Any

import yaml

from graphclust.errors import InputError
from graphclust.system.limits import MB

# Both are judgements. The configs of whole papers take a few kilobytes, and six levels.
MAX_BYTES = MB
MAX_DEPTH = 32

_TOO_LARGE = f"It is past the limit of {MAX_BYTES // MB} MB"
_TOO_DEEP = f"Its lists and mappings are nested past the limit of {MAX_DEPTH} levels."


def read_yaml(path: Path) -> Any:
    """Return the plain values that a file holds."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{_TOO_LARGE}.")
    # Given bytes, PyYAML detects UTF-16 and byte-order marks, which Windows editors write.
    with path.open("rb") as stream:
        try:
            return yaml.load(stream, _StrictLoader)
        except RecursionError:
            raise InputError(_TOO_DEEP) from None


class _StrictLoader(yaml.SafeLoader):
    """A safe loader that checks a document before it builds any value."""

    def construct_document(self, node: yaml.Node) -> Any:
        _check_tree(node)
        return super().construct_document(node)


def _check_tree(root: yaml.Node) -> None:
    """Check a document as it would be with each alias written out.

    An alias takes no room when it is loaded, but does once the value is merged, copied or printed.
    The walk ends at a limit, so it is short even if an alias holds itself.
    """
    size = 0
    pending = [(root, 1)]
    while pending:
        node, depth = pending.pop()
        # This counts a scalar's characters, and one for each item of a list or a mapping.
        size += len(node.value)
        if size > MAX_BYTES:
            raise InputError(f"{_TOO_LARGE}, once its aliases are written out.")
        if isinstance(node, yaml.ScalarNode):
            continue
        if depth > MAX_DEPTH:
            raise InputError(_TOO_DEEP)
        children = node.value
        if isinstance(node, yaml.MappingNode):
            _check_keys_differ(node)
            children = [part for pair in node.value for part in pair]
        pending.extend((child, depth + 1) for child in children)


def _check_keys_differ(mapping: yaml.MappingNode) -> None:
    """Refuse a repeated key, where PyYAML would silently keep the last."""
    seen = set()
    for key, _ in mapping.value:
        # PyYAML refuses any other kind of key.
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                raise InputError(f"{key.value!r} appears twice (line {key.start_mark.line + 1}).")
            seen.add(key.value)
