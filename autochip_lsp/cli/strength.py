"""`autochip strength`."""

import json
from argparse import Namespace

from autochip_lsp.api.testbench_strength import as_json, hints, summary, time_limit
from autochip_lsp.cli.context import open_design
from autochip_lsp.cli.terminal import show, show_diagnostics
from autochip_lsp.judge import Judge
from autochip_lsp.mutation.score import is_weak, measure_strength


def main(options: Namespace) -> int:
    project, settings = open_design(options)
    strength = measure_strength(Judge(project, settings), seconds=time_limit(options.seconds))
    if options.json:
        print(json.dumps(as_json(project.design, strength)))
    else:
        show_diagnostics(hints(strength), project.texts)
        show(summary(project.design, strength), "bold yellow" if is_weak(strength) else "bold green")
    return 0
