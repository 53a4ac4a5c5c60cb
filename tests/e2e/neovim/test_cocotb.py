"""A cocotb project in Neovim, from opening it untrusted to a saved repair."""

from support.flows import example
from support.neovim import with_plugin


def test_a_cocotb_project_is_trusted_explained_and_repaired(neovim, cocotb, folder, tmp_path):
    cocotb()
    path = example("cocotb", folder) / "src/accumulator.v"
    right = path.read_text().replace("total[7] ?", "total[8] ?")
    neovim("cocotb.lua", with_plugin("repair_seconds = 120"), {"AUTOCHIP_CONFIG": str(tmp_path / "user/config.toml")})
    assert path.read_text() == right
