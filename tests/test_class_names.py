"""A search for a class should find one definition."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RINGS = ("domain", "ports", "adapters", "containers", "warmwire")
# The manual shows each of these in `warmwire.sync`, under the name of its async form.
BLOCKING_FORMS = {"Catalog", "Client", "ManagedProvider", "Sessions", "Stream"}


def test_no_class_name_is_used_twice():
    places = defaultdict(list)
    for path in (path for ring in RINGS for path in (ROOT / ring).rglob("*.py")):
        if path.resolve() != path:  # The front door links to the other rings.
            continue
        place = path.relative_to(ROOT).as_posix()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(place)
    for name in BLOCKING_FORMS:
        places[name].remove("warmwire/sync.py")
    assert {name: found for name, found in places.items() if len(found) > 1} == {}
