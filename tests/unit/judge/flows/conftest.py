import os
from pathlib import Path

import pytest


@pytest.fixture
def verilator(tool, monkeypatch, tmp_path_factory):
    """Verilator, with one ccache for all the workers, since its own runtime takes most of a build."""
    shared = tmp_path_factory.getbasetemp().parent / "ccache"
    monkeypatch.setenv("CCACHE_DIR", os.environ.get("CCACHE_DIR", str(shared)))
    # As in an activated conda environment, whose compiler lies beside it.
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{Path(tool('verilator')).resolve().parent}")
