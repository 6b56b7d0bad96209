"""The promises to users, one to a line: the part of the API that the manual shows.

Before a release, pin what its manual has added. Pins are only ever removed by hand.

    uv run python -m tests.formats.surface
"""

import dis
import inspect
import re
from pathlib import Path

import typer.main
from dependency_injector.containers import DeclarativeContainer
from pydantic import BaseModel

import warmwire
from warmwire import convert, extend, sync, tap, testing
from warmwire.adapters.calls.keep_warm import KeepWarmStatus
from warmwire.cli.main import app
from warmwire.containers.connect import Overrides
from warmwire.containers.settings import ModelSettings, PriceSettings, VendorSettings
from warmwire.domain.cache.state import Invalidation

MODULES = (warmwire, sync, testing, extend, tap, convert)
PINS = Path(__file__).with_name("surface.txt")
ROOT = PINS.parents[2]
# Users read these, and never name them.
UNNAMED = {"keep_warm's status": KeepWarmStatus, "a journal entry": Invalidation}
# Users are handed these and do not construct them.
HANDED_OUT = {"Client", "ManagedProvider", "Catalog", "Sessions", "Reply", "Block"}
# The manual has these words, but for other things.
NAMESAKES = {
    *("Block.pieces", "Dialect.marks_tools", "Dialect.tool_changes"),
    *("Dialect.web_search", "Entry.change", "HistoryRules.tool_changes"),
    *("Reply.citations", "Reply.extend", "Reply.quirks"),
    *("Reply.stop", "Thought.offered", "Vendor.changed"),
}
PLAIN = (str, int, float, bool, tuple, type(None))


class Manual:
    """The words that some Markdown shows as code."""

    def __init__(self, markdown):
        code = " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", markdown))
        self._words = set(re.findall(r"\w+", code)) | set(re.findall(r"(?<!\w)--?[\w-]+", code))
        self._called = set(re.findall(r"(\w+)\(", code))

    @classmethod
    def of_today(cls):
        pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        examples = (f"```{p.read_text('utf-8')}```" for p in ROOT.glob("examples/*.py"))
        return cls("\n".join([*(page.read_text("utf-8") for page in pages), *examples]))

    def shows(self, word):
        return word in self._words

    def calls(self, word):
        return word in self._called


class Everything:
    def shows(self, word):
        return not word.startswith("_")

    calls = shows


def parameters(name, function, manual):
    short = name.rpartition(".")[2]
    if not manual.calls(short):
        return
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    required = [
        p for p in given if p.default is p.empty and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
    ]
    shown = (p.name + "=" * (p.kind is p.KEYWORD_ONLY) for p in required)
    yield f"{name}({', '.join(shown)})"
    for position, parameter in enumerate(given):
        is_shown = manual.shows(parameter.name) and f"{short}.{parameter.name}" not in NAMESAKES
        if parameter.default is not parameter.empty and is_shown:
            default = repr(parameter.default) if type(parameter.default) in PLAIN else "..."
            by_name = parameter.kind is parameter.KEYWORD_ONLY
            place = "keyword_only" if by_name else f"position {position}"
            yield f"{name}({parameter.name}={default}) {place}"


def set_in_constructor(kind):
    constructor = vars(kind).get("__init__")
    if not inspect.isfunction(constructor):
        return []
    return [op.argval for op in dis.get_instructions(constructor) if op.opname == "STORE_ATTR"]


def members(name, kind, manual):
    if issubclass(kind, BaseModel | DeclarativeContainer):
        fields = kind.model_fields if issubclass(kind, BaseModel) else kind.providers
        yield from (f"{name}.{field}" for field in fields if manual.shows(field))
        return
    if issubclass(kind, BaseException):
        yield f"{name} is a {kind.__base__.__name__}"
    constructed = "__init__" in vars(kind) or hasattr(kind, "__struct_fields__")
    handed_out = kind.__name__ in HANDED_OUT or kind is sync.Stream
    if constructed and not handed_out and not getattr(kind, "_is_protocol", False):
        yield from parameters(name, kind, manual)
    ours = [base for base in kind.__mro__[::-1] if base.__module__.startswith("warmwire")]
    for base in [kind] if issubclass(kind, BaseException) else ours:
        for member, value in (dict.fromkeys(set_in_constructor(base)) | dict(vars(base))).items():
            is_namesake = f"{kind.__name__}.{member}" in NAMESAKES
            if member[0] != "_" and manual.shows(member) and not is_namesake:
                yield f"{name}.{member}"
                if inspect.isfunction(value):
                    yield from parameters(f"{name}.{member}", value, manual)


def surface(manual=None):
    """What the API offers today, as far as `manual` shows it; without one, all of it."""
    manual, lines = manual or Everything(), set()
    for module in MODULES:
        for short in filter(manual.shows, module.__all__):
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            lines.add(name)
            if inspect.isclass(value):
                lines.update(members(name, value, manual))
            elif inspect.isfunction(value):
                lines.update(parameters(name, value, manual))
    for name, kind in UNNAMED.items():
        lines.update(members(name, kind, manual))
    lines.update(f"connect keyword: {k}" for k in Overrides.__annotations__ if manual.shows(k))
    for table in (VendorSettings, ModelSettings, PriceSettings):
        lines.update(members(f"settings: {table.__name__}", table, manual))
    for name, command in typer.main.get_command(app).commands.items():
        flags = [flag for p in command.params for flag in p.opts if flag[0] == "-"]
        if manual.shows(name):
            lines.add(f"command: {name}")
            lines.update(f"command: {name} {flag}" for flag in flags if manual.shows(flag))
    return lines


def pinned():
    return set(PINS.read_text().splitlines())


def pin(lines):
    PINS.write_text("".join(f"{line}\n" for line in sorted(lines)))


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
    pin(pinned() | surface(Manual.of_today()))
