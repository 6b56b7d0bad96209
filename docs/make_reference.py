"""Writes docs/api.md from the docstrings of the public names, which Griffe reads.

uv run python -m docs.make_reference
"""

from pathlib import Path

import griffe

import warmwire

PAGE = Path(__file__).with_name("api.md")
OPENING = """# API reference

<!-- Made from the docstrings by docs/make_reference.py. -->

What this manual, the README and the examples show is public, as are the commands' flags and
`--json` fields. A program that uses them as shown keeps working in later releases, and saved
histories, recordings and cache state keep opening. Everything else may change, even if it can be
imported, and so may the wording of messages. New chunks, parts, stop reasons, causes, events and
errors may be added, so pass over those that you do not know.
"""
# Each section takes the public names that are defined in modules with these endings.
SECTIONS = {
    "The client": "connect calls.client calls.provider calls.catalog containers.live settings",
    "Requests": "request messages tools functions storage",
    "Replies": "ports.stream result usage bill coercion",
    "The cache": "report summary advice entries",
    "Events": "events",
    "Errors": "errors ports.sessions",
    "Ports": "ports.provider transport.live ports.transport keys clock catalog models cost",
    "Recording": "recorder replay",
}
MODULES = {
    "Sync": "sync",
    "Testing": "testing",
    "The tap": "tap",
    "Converting": "convert",
    "LangChain": "integrations.langchain",
    "The Agents SDK": "integrations.openai_agents",
}
# The blocking classes repeat the async ones.
ONLY = {"sync": ["connect"]}
# These implement a protocol or a base class, which explains their methods.
NO_METHODS = {
    *("Settings", "RecordingTransport", "FakeProvider", "FakeKeyStore", "FakeCatalog"),
    *("ChatWarmwire", "WarmwireModel"),
}
# Users are handed these, or set them up as another page says.
NO_CONSTRUCTOR = {"Client", "ManagedProvider", "Catalog", "Sessions", "Stream", "Settings"}


def _public(module: griffe.Module, names: list[str]) -> list[griffe.Object]:
    found = (module[name] for name in names)
    defined = (member.final_target if member.is_alias else member for member in found)
    return sorted(defined, key=lambda member: member.lineno or 0)


def _signature(member: griffe.Object) -> str:
    if member.is_attribute:
        return (
            member.name
            if member.parent and member.parent.is_class
            else f"{member.name} = {member.value}"
        )
    function = member.members.get("__init__") if member.is_class else member
    if not isinstance(function, griffe.Function) or member.name in NO_CONSTRUCTOR:
        return member.name
    shown = griffe.Parameters(
        *(
            griffe.Parameter(p.name, kind=p.kind, default=p.default)
            for p in function.parameters
            if p.name not in ("self", "cls")
        )
    )
    call = griffe.Function(member.name, parameters=shown).signature().replace(" = ", "=")
    return f"await {call}" if "async" in member.labels else call


def _entry(member: griffe.Object) -> str:
    """A name's paragraph, and under it a list of its documented fields and methods."""
    words, items = [], []
    for section in member.docstring.parsed if member.docstring else ():
        if isinstance(section, griffe.DocstringSectionAttributes):
            items += [f"`{field.name}`: {field.description}" for field in section.value]
        else:
            words.append(section.value)
    for name, inner in member.members.items():
        is_shown = not (inner.is_alias or name.startswith("_") or member.name in NO_METHODS)
        if is_shown and inner.docstring:
            items.append(f"`{_signature(inner)}`: {inner.docstring.value}")
    lines = [
        f"**`{_signature(member)}`**{': ' if words else ''}{' '.join(words)}",
        *(f"- {item}" for item in items),
    ]
    return "\n".join(" ".join(line.split()) for line in lines)


def reference() -> str:
    package = griffe.load(
        "warmwire", search_paths=[PAGE.parents[1]], docstring_parser="google", resolve_aliases=True
    )
    left, parts = _public(package, warmwire.__all__), [OPENING.strip()]
    for title, endings in SECTIONS.items():
        parts.append(f"## {title}")
        for ending in endings.split():
            here = [member for member in left if member.module.path.endswith(f".{ending}")]
            parts += map(_entry, here)
            left = [member for member in left if member not in here]
    if left:
        raise LookupError(f"no section takes {[member.path for member in left]}")
    for title, name in MODULES.items():
        module = package[name]
        parts.append(f"## {title}\n\nFrom `warmwire.{name}`.")
        parts += map(_entry, _public(module, ONLY.get(name) or list(map(str, module.exports))))
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
