"""The MCP server: its instructions, and which tools it has."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from autochip_lsp import __version__
from autochip_lsp.api.caller import Caller
from autochip_lsp.mcp.tools import Tools
from autochip_lsp.settings import Settings

INSTRUCTIONS = """\
Tools for Verilog and SystemVerilog designs that have testbenches. They find the files and run the simulator themselves.
When a test fails, start with `check`: it gives the first wrong value, and the suspect lines with the code around them. \
Read those before you open a whole file. `fix` is free but slower: it searches for a small edit that passes. Read its \
edit against the design's intent, since a weak test also passes wrong edits. \
`signals` and `why` look inside the simulation, so there is no need to add $display calls or read a VCD. \
After your edit, `check` again. Change the design, never the testbench."""


class _Server(MCPServer[Any]):
    async def call_tool(self, name: str, arguments: dict[str, Any], *more: Any, **keywords: Any) -> Any:
        """Refuse an unknown argument, which the SDK would drop: a misspelt `path` would mean the whole project."""
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := sorted(arguments.keys() - known.keys())):
                raise ToolError(f"{name} has no argument `{unknown[0]}`. It takes: {', '.join(known)}.")
        return await super().call_tool(name, arguments, *more, **keywords)


def make_server(folders: tuple[Path, ...], settings_in: Callable[..., Settings], structured: bool) -> MCPServer[Any]:
    """Return the server. Without `structured`, its tools answer with their text alone."""
    server = _Server("autochip", "AutoChip", instructions=INSTRUCTIONS, version=__version__, log_level="WARNING")
    tools = Tools(Caller(settings_in, folders=folders, agent=True), structured)
    reads = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    for tool in (tools.list_tests, tools.check, tools.fix, tools.signals, tools.why, tools.strength):
        hints = ToolAnnotations(read_only_hint=False) if tool == tools.fix else reads
        server.add_tool(tool, description=inspect.getdoc(tool), annotations=hints, structured_output=structured)
    return server
