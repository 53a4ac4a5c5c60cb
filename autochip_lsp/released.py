"""Keeps the modules and names of earlier releases importable where they were. Nothing in the package uses them."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PACKAGE = "autochip_lsp."
MODULES = {
    "bench.figures": "bench.statistics",
    "design.file": "design.design_file",
    "explain.evidence": "explain.localize.spectrum_features",
    "explain.netlist": "rtl.ir.lower_module",
    "explain.observation": "explain.trace.capture",
    "explain.timeline": "explain.trace.timeline",
    "explain.window": "explain.trace.window",
    "judge.batch_outcome": "judge.batch.score",
    "judge.cancel": "cancel",
    "judge.process": "simulators.process.runner",
    "judge.scratch": "simulators.process.scratch",
    "judge.toolchain": "simulators.icarus.toolchain",
    "judge.trace_file": "explain.trace.vcd",
    "models.exchange": "models.messages",
    "models.faults": "models.providers.errors",
    "models.rungs": "models.model_ladder",
    "oracles": "testbench.generate",
    "oracles.attach": "testbench.generate.attachment",
    "repair.acceptance": "repair.validate",
    "repair.anatomy": "rtl.dataflow",
    "repair.change": "mutation.mutation",
    "repair.rules": "mutation.operators",
    "repair.stimulus": "judge.reseed",
    "repair.strength": "mutation.score",
    "search.outcome": "search.result",
    "search.record": "search.run_log",
    "settings.fields": "settings.model",
    "settings.layers": "settings.sources",
    "settings.reference": "settings.json_schema",
    "verilog.diagnostic": "text.diagnostic",
    "verilog.edits": "text.edits",
    "verilog.interface": "verilog.module_interface",
    "verilog.lexical": "verilog.scanner",
    "verilog.lines": "text.lines",
    "verilog.source": "verilog.parser",
}
"""Each module that is gone, and the one that has its names now."""
NAMES = {
    "bench.figures.Standing": "bench.statistics.ArmResult",
    "explain.evidence.Signs": "explain.localize.spectrum_features.Features",
    "judge.batch_outcome.Outcome": "judge.batch.score.ScreenScore",
    "judge.process.Finished": "simulators.process.runner.ProcessResult",
    "repair.anatomy.Site": "rtl.dataflow.MutationPoint",
    "repair.anatomy.Reset": "rtl.dataflow.ResetBranch",
    "repair.anatomy.Process": "rtl.dataflow.AlwaysBlock",
    "repair.anatomy.Anatomy": "rtl.dataflow.ModuleAnalysis",
    "repair.change.Change": "mutation.mutation.Mutation",
    "search.outcome.Outcome": "search.result.SearchResult",
    "verilog.edits.Edit": "text.edits.TextEdit",
}
"""The names in those modules that were changed, or that went elsewhere."""


class _FormerModules:
    """An import hook that makes each of `MODULES`, empty but for a `__getattr__`."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        known = name.startswith(_PACKAGE) and name.removeprefix(_PACKAGE) in MODULES
        return ModuleSpec(name, self, is_package=True) if known else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        former = module.__name__.removeprefix(_PACKAGE)

        def current(name: str) -> Any:
            home, _, attribute = NAMES.get(f"{former}.{name}", f"{MODULES[former]}.{name}").rpartition(".")
            return getattr(importlib.import_module(_PACKAGE + home), attribute)

        vars(module)["__getattr__"] = current
        # Importing a module binds it in its package, where it would hide a function of the same name.
        for inner in (name.rpartition(".")[2] for name in MODULES if name.rpartition(".")[0] == former):
            if callable(getattr(module, inner, None)):
                importlib.import_module(f"{module.__name__}.{inner}")
                delattr(module, inner)


def install() -> None:
    sys.meta_path.append(_FormerModules())
