"""`autochip check`."""

import json
from argparse import Namespace

from autochip_lsp.api.check import check_project, check_result
from autochip_lsp.cli.context import open_design
from autochip_lsp.cli.terminal import show, show_diagnostics
from autochip_lsp.results.verdict import exit_status


def main(options: Namespace) -> int:
    project, settings = open_design(options)
    found = check_project(project, settings)
    verdict, explanation, design = found.verdict, found.explanation, project.design
    if options.json:
        print(json.dumps(check_result(project, found).as_json()))
    else:
        tables = {explanation.diagnostics()[0]: explanation.failures[0].table()} if explanation else {}
        show_diagnostics(verdict.diagnostics, project.texts, tables)
        show(f"{design.name or design.path.name} {verdict.summary}", "bold green" if verdict.passed else "bold red")
    return exit_status(verdict.status)
