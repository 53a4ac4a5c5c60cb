"""`autochip doctor`."""

import json
from argparse import Namespace
from pathlib import Path

from autochip_lsp.api.doctor import doctor_result
from autochip_lsp.cli.terminal import console, plain
from autochip_lsp.settings import load

_STYLES = {"ok": "green", "note": "yellow", "problem": "bold red"}


def main(options: Namespace) -> int:
    result = doctor_result(Path.cwd(), lambda: load(Path.cwd()))
    if options.json:
        print(json.dumps(result.as_json()))
    for finding in () if options.json else result.findings:
        console().print(
            plain(f"{finding.level:8}", _STYLES[finding.level]) + plain(f"{finding.topic:10}{finding.text}")
        )
    return 0 if result.healthy else 2
