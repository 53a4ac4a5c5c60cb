"""`autochip strength`."""

import json
from argparse import Namespace

from autochip_lsp.cli.opening import open_design
from autochip_lsp.cli.terminal import show, show_diagnostics
from autochip_lsp.judge import Judge
from autochip_lsp.repair.strength import measure_strength
from autochip_lsp.search.strength import as_json, hints, is_weak, summary, time_limit


def main(options: Namespace) -> int:
    project, settings = open_design(options)
    strength = measure_strength(Judge(project, settings), seconds=time_limit(options.seconds))
    if options.json:
        print(json.dumps(as_json(project.design, strength)))
    else:
        show_diagnostics(hints(strength), project.texts)
        show(summary(project.design, strength), "bold yellow" if is_weak(strength) else "bold green")
    return 0
