"""Taking JSON apart, and refusing a request when it is not what an API expects."""

from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

Json = dict[str, Any]
T = TypeVar("T")


@dataclass
class Rejection(Exception):
    """An error reply, before a dialect gives it a shape. Without a message it gets the usual."""

    kind: str
    message: str | None = None
    param: str | None = None
    code: str | None = None


def reject(message: str, param: str | None = None, code: str | None = None) -> NoReturn:
    raise Rejection("invalid_request", message, param, code)


def need(owner: Json, name: str, kind: type[T], where: str) -> T:
    value = owner.get(name)
    if value is None:
        reject(f"{where}.{name}: Field required")
    if not isinstance(value, kind):
        reject(f"{where}.{name}: Input should be a valid {kind.__name__}")
    return value


def objects(value: object, where: str) -> list[Json]:
    if value is None:
        return []
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        reject(f"{where}: Input should be a valid list of objects")
    return value


def parts(content: object, where: str, text_type: str = "text") -> list[Json]:
    """Content as a list. A string is shorthand for one text part."""
    if isinstance(content, str):
        return [{"type": text_type, "text": content}] if content else []
    return objects(content, where)


def deltas(text: str) -> list[str]:
    size = 12
    return [text[start : start + size] for start in range(0, len(text), size)]
