"""`autochip doctor`."""

import json
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path

from autochip_lsp.api.doctor import examine_health
from autochip_lsp.cli.terminal import console, plain
from autochip_lsp.settings import load

_STYLES = {"ok": "green", "note": "yellow", "problem": "bold red"}


def main(options: Namespace) -> int:
    findings = examine_health(Path.cwd(), lambda: load(Path.cwd()))
    healthy = all(finding.level != "problem" for finding in findings)
    if options.json:
        print(json.dumps({"healthy": healthy, "findings": [asdict(finding) for finding in findings]}))
    for finding in () if options.json else findings:
        console().print(
            plain(f"{finding.level:8}", _STYLES[finding.level]) + plain(f"{finding.topic:10}{finding.text}")
        )
    return 0 if healthy else 2
