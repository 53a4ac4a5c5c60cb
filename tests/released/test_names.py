"""Every Python name of a release can still be imported from where it was."""

import importlib
from pathlib import Path

import pytest

LINES = Path(__file__).with_name("names.txt").read_text().splitlines()


@pytest.mark.parametrize("line", LINES)
def test_released_names_import(line):
    module, names = line.split(": ")
    imported = __import__(module, fromlist=names.split())
    assert [name for name in names.split() if not hasattr(imported, name)] == []


def test_a_former_module_does_not_hide_the_function_of_its_name():
    importlib.import_module("autochip_lsp.oracles.attach")
    assert callable(importlib.import_module("autochip_lsp.oracles").attach)
