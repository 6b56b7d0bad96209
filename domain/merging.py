from collections.abc import Mapping
from typing import Any


def merged(
    base: Mapping[str, Any], changes: Mapping[str, Any], *, extending: str | None = None
) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table. Neither is modified.

    A list named `extending` is added to rather than replaced.
    """
    result = dict(base)
    for key, value in changes.items():
        old = result.get(key)
        if isinstance(value, Mapping) and isinstance(old, Mapping):
            value = merged(old, value, extending=extending)
        elif key == extending and isinstance(value, list | tuple) and isinstance(old, list):
            value = [*old, *value]
        result[key] = value
    return result
