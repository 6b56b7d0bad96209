"""An import-linter contract: a package may import only itself and the modules that are listed."""

from importlinter import Contract, ContractCheck, fields, output


class AllowList(Contract):
    source_module = fields.StringField()
    allowed = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        prefixes = tuple(f"{name}." for name in (self.source_module, *self.allowed))
        strays = [
            f"{module} imports {imported}"
            for module in sorted({self.source_module, *graph.find_descendants(self.source_module)})
            for imported in sorted(graph.find_modules_directly_imported_by(module))
            if not f"{imported}.".startswith(prefixes)
        ]
        return ContractCheck(kept=not strays, metadata={"strays": strays})

    def render_broken_contract(self, check):
        for stray in check.metadata["strays"]:
            output.print_error(stray)
