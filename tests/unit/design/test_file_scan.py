"""The scans of a large project, as the next process finds them."""

import pytest

from autochip_lsp.design import file_scan
from autochip_lsp.design.index import Index
from autochip_lsp.design.workspace import Workspace
from autochip_lsp.settings.stored_state import StoredState


@pytest.fixture
def root(tmp_path):
    for n in range(100):
        text = f'`include "b.vh"\n`include "a.vh"\n`define N{n}\nmodule m{n}(input a); m{n + 1} u(.a(a)); endmodule'
        (tmp_path / f"m{n}.v").write_text(text)
    (tmp_path / "autochip.toml").touch()
    return tmp_path.resolve()


def in_a_new_process(root, buffers=None):
    file_scan._saved.clear()
    file_scan._restored.clear()
    return Index(root / "m0.v", Workspace(buffers or {})).files


def test_only_what_changed_is_scanned_again(root, monkeypatch):
    first, scan, scanned = in_a_new_process(root), file_scan._scan, []
    monkeypatch.setattr(file_scan, "_scan", lambda path, text: scanned.append(path.name) or scan(path, text))
    assert in_a_new_process(root) == first
    (root / "m1.v").write_text("module other; endmodule")
    assert in_a_new_process(root)[root / "m1.v"].defined == {"other"}
    assert scanned == ["m1.v"]


def test_unsaved_text_is_not_stored(root):
    in_a_new_process(root, {root / "m1.v": "module other; endmodule"})
    assert in_a_new_process(root)[root / "m1.v"].defined == {"m1"}


@pytest.mark.parametrize("files", [None, [["m0.v"]], [["m0.v", [], {}]]])
def test_a_damaged_store_is_ignored(root, files):
    first = in_a_new_process(root)
    StoredState("index", root, 1).write(scanner=file_scan._scanner_stamp(), files=files)
    assert in_a_new_process(root) == first
