"""Every Python name of a release can still be imported from where it was."""

from pathlib import Path

import pytest

LINES = Path(__file__).with_name("names.txt").read_text().splitlines()


@pytest.mark.parametrize("line", LINES)
def test_released_names_import(line):
    module, names = line.split(": ")
    imported = __import__(module, fromlist=names.split())
    assert [name for name in names.split() if not hasattr(imported, name)] == []
