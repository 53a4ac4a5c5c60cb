"""Where the Neovim plugin is, and the init.lua that loads it."""

from pathlib import Path

PLUGIN = Path(__file__).parents[2] / "editors" / "nvim"


def with_plugin(settings=""):
    return f"vim.opt.runtimepath:append([[{PLUGIN}]])\nrequire('autochip').setup({{ settings = {{ {settings} }} }})"
