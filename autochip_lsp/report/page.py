"""A view, and the page round it."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cache
from importlib import resources

from autochip_lsp.report.markup import Markup, tag


@cache
def _style() -> str:
    return resources.files(__package__).joinpath("view.css").read_text(encoding="utf-8")


@dataclass(frozen=True)
class View:
    title: str
    body: Markup

    def as_json(self) -> dict[str, object]:
        """Return the parts, for an editor that has a page of its own."""
        return {"title": self.title, "style": _style(), "body": str(self.body)}

    def page(self) -> str:
        """Return the whole HTML page. It has no script, and its policy lets it load nothing."""
        digest = base64.b64encode(hashlib.sha256(_style().encode()).digest()).decode()
        policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
        return (
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"{tag('title', self.title)}<style>{_style()}</style></head>\n{tag('body', self.body)}</html>\n"
        )
