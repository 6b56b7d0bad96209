"""Describes the public API, one promise to a line.

uv run python -m tests.formats.surface > tests/formats/surface.txt
"""

import dataclasses
import dis
import inspect

import typer.main
from dependency_injector.containers import DeclarativeContainer
from pydantic import BaseModel

import warmwire
from warmwire import convert, extend, sync, tap, testing
from warmwire.cli.main import app
from warmwire.containers.connect import Overrides
from warmwire.containers.settings import ModelSettings, PriceSettings, VendorSettings

MODULES = (warmwire, sync, testing, extend, tap, convert)
# Users are handed these and do not construct them.
HANDED_OUT = {
    "Client",
    "ManagedProvider",
    "Catalog",
    "Sessions",
    "Registry",
    "Stream",
    "Reply",
    "Block",
}
# Members of exported classes that the manual does not mention, and so does not promise.
PRIVATE = {
    *("Reply.parts", "Reply.partial_parts", "Reply.mint_id", "Reply.deltas", "Reply.quirks"),
    *("CacheRules.covers", "CacheRules.left_cached", "CacheRules.lifetime_for"),
    *("CacheRules.write_multiplier_for", "CacheRules.needs_markers", "Vendor.with_full_url"),
    "Vendor.auth_scheme",
    *("Route.path_for", "Route.count_path_for", "Route.adapted", "Route.root_of"),
    *("Route.endpoint_end", "Route.irregular_hosts", "Block.tags", "Thought.offered"),
    *("Reply.citations", "Reply.cite", "Reply.extend", "Reply.extra_steps", "Reply.failure"),
    *("Reply.flush", "Reply.output_tool", "Reply.searches", "Reply.stop", "Reply.tool_names"),
    *("Dialect.history_field", "Dialect.marks_tools", "Dialect.takes_pdfs", "Dialect.web_search"),
    *("Dialect.tool_changes", "Dialect.lacks_max_effort", "Draft.carried", "Draft.history_start"),
    *("HistoryRules.run_edge", "HistoryRules.system_turns", "HistoryRules.tool_changes"),
    *("Entry.change", "Entry.is_filler", "Plan.carried", "Plan.tooling"),
    *("Vendor.changed", "Vendor.for_model", "Block.half_character", "Block.pieces"),
}
PLAIN = (str, int, float, bool, tuple, type(None))


def parameters(name, function):
    positional = 0
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name == "self" or f"{name.rpartition('.')[2]}.{parameter.name}" in PRIVATE:
            continue
        place = parameter.kind.name.lower()
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD:
            place, positional = f"position {positional}", positional + 1
        default = parameter.default
        shown = repr(default) if type(default) in PLAIN else "..."
        yield f"{name}({parameter.name}{'' if default is parameter.empty else '=' + shown}) {place}"


def set_in_constructor(kind):
    constructor = vars(kind).get("__init__")
    if not inspect.isfunction(constructor):
        return []
    return [op.argval for op in dis.get_instructions(constructor) if op.opname == "STORE_ATTR"]


def members(name, kind):
    if issubclass(kind, BaseModel):
        yield from (f"{name}.{field}" for field in kind.model_fields)
        return
    if issubclass(kind, DeclarativeContainer):
        yield from (f"{name}.{field}" for field in kind.providers if field[0] != "_")
        return
    if issubclass(kind, BaseException):
        yield f"{name} is a {kind.__base__.__name__}"
    constructed = "__init__" in vars(kind) or hasattr(kind, "__struct_fields__")
    is_protocol = getattr(kind, "_is_protocol", False)
    if (
        constructed
        and not is_protocol
        and (kind.__name__ not in HANDED_OUT or kind is warmwire.Stream)
    ):
        yield from parameters(name, kind)
    for member, value in (dict.fromkeys(set_in_constructor(kind)) | dict(vars(kind))).items():
        if member[0] != "_" and f"{kind.__name__}.{member}" not in PRIVATE:
            yield f"{name}.{member}"
            if inspect.isfunction(value) and not dataclasses.is_dataclass(kind):
                yield from parameters(f"{name}.{member}", value)


def surface():
    lines = set()
    for module in MODULES:
        for short in module.__all__:
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            lines.add(name)
            if inspect.isclass(value):
                lines.update(members(name, value))
            elif inspect.isfunction(value):
                lines.update(parameters(name, value))
    lines.update(f"connect keyword: {name}" for name in Overrides.__annotations__)
    for table in (VendorSettings, ModelSettings, PriceSettings):
        lines.update(members(f"settings: {table.__name__}", table))
    for name, command in typer.main.get_command(app).commands.items():
        lines.add(f"command: {name}")
        lines.update(
            f"command: {name} {flag}" for p in command.params for flag in p.opts if flag[0] == "-"
        )
    return sorted(lines)


def undocumented():
    for module in MODULES:
        for name in module.__all__:
            value = getattr(module, name)
            if not (inspect.isclass(value) or inspect.isfunction(value)):
                continue
            # A dataclass with no docstring is given its signature as one.
            if not value.__doc__ or value.__doc__.startswith(f"{name}("):
                yield f"{module.__name__}.{name}"
            for member, item in vars(value).items() if inspect.isclass(value) else ():
                written = inspect.isfunction(item) or isinstance(item, property | classmethod)
                if member[0] != "_" and written and not item.__doc__:
                    yield f"{module.__name__}.{name}.{member}"


if __name__ == "__main__":
    print("\n".join(surface()))
