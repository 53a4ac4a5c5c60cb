"""`autochip strength`."""

import json
from argparse import Namespace

from autochip_lsp.api.testbench_strength import hints, measure, strength_result, time_limit
from autochip_lsp.cli.context import open_design
from autochip_lsp.cli.terminal import show, show_diagnostics


def main(options: Namespace) -> int:
    project, settings = open_design(options)
    strength = measure(project, settings, time_limit(options.seconds))
    result = strength_result(project.design, strength)
    if options.json:
        print(json.dumps(result.as_json()))
    else:
        show_diagnostics(hints(strength), project.texts)
        show(result.summary, "bold yellow" if result.weak else "bold green")
    return 0
