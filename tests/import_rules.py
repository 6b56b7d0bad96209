"""The project's own kinds of import-linter contract."""

from importlinter import Contract, ContractCheck, fields, output


class _Rule(Contract):
    def check(self, graph, verbose):
        strays = [f"{module} imports {imported}" for module, imported in sorted(self.strays(graph))]
        return ContractCheck(kept=not strays, metadata={"strays": strays})

    def render_broken_contract(self, check):
        for stray in check.metadata["strays"]:
            output.print_error(stray)


class AllowList(_Rule):
    """A package may import only itself and the modules that are listed."""

    source_module = fields.StringField()
    allowed = fields.ListField(subfield=fields.StringField())

    def strays(self, graph):
        prefixes = tuple(f"{name}." for name in (self.source_module, *self.allowed))
        for module in {self.source_module, *graph.find_descendants(self.source_module)}:
            for imported in graph.find_modules_directly_imported_by(module):
                if not f"{imported}.".startswith(prefixes):
                    yield module, imported


class Doors(_Rule):
    """From outside each of these packages, only its `__init__` may be imported."""

    packages = fields.ListField(subfield=fields.StringField())
    exempt = fields.ListField(subfield=fields.StringField(), default=[])

    def strays(self, graph):
        for package in self.packages:
            inside = graph.find_descendants(package)
            for imported in inside:
                for module in graph.find_modules_that_directly_import(imported) - inside:
                    folder = module.rpartition(".")[0]
                    if module != package and f"{folder} -> {package}" not in self.exempt:
                        yield module, imported
