"""`autochip check`."""

import json
from argparse import Namespace

from autochip_lsp.api.check import examine
from autochip_lsp.cli.context import exit_status, open_design
from autochip_lsp.cli.terminal import show, show_diagnostics
from autochip_lsp.judge import Judge


def main(options: Namespace) -> int:
    project, settings = open_design(options)
    standing = examine(Judge(project, settings))
    verdict, explanation, design = standing.verdict, standing.explanation, project.design
    if options.json:
        print(json.dumps(standing.as_json() | {"file": str(design.path), "module": design.name}))
    else:
        tables = {explanation.diagnostics()[0]: explanation.failures[0].table()} if explanation else {}
        show_diagnostics(verdict.diagnostics, project.texts, tables)
        show(f"{design.name or design.path.name} {verdict.summary}", "bold green" if verdict.passed else "bold red")
    return exit_status(verdict)
