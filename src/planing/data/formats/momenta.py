"""The records that the `vector` library has marked as momenta, whose fields alone could be a position's."""

import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

_MOMENTUM = "Momentum4D"


def momenta_in_schema(schema: pa.Schema) -> list[str]:
    """The prefixes of their columns, from what Awkward keeps in a file's metadata."""
    metadata = schema.metadata or {}
    fields = json.loads(metadata.get(b"awkward_array_metadata", "{}"))
    whole = [""] if _MOMENTUM.encode() in metadata.get(b"ak:parameters", b"") else []
    return whole + [prefix for name, field in fields.items() for prefix in _in_field(field, f"{name}_" if name else "")]


def momenta_in_array(array: Any, prefix: str = "") -> list[str]:
    """Of an Awkward array."""
    if array.layout.purelist_parameter("__record__") == _MOMENTUM:
        return [prefix]
    return [each for name in array.fields for each in momenta_in_array(array[name], f"{prefix}{name}_")]


def _in_field(field: Any, prefix: str) -> Iterator[str]:
    if not isinstance(field, dict):
        return
    if (field.get("node_parameters") or {}).get("__record__") == _MOMENTUM:
        yield prefix
    for inner in field.get("subfield_metadata") or ():
        is_member = field.get("node_type") == "RecordArray"
        yield from _in_field(inner, f"{prefix}{inner['field_name']}_" if is_member else prefix)
