"""A testbench that only prints, in the editor: the code action, and the verdict's reason on hover."""

from lsprotocol import types
from support.lsp_client import editor
from support.projects import write

DESIGN = "// Adds one.\nmodule bump (input [3:0] a, output [3:0] y);\n  assign y = a + 4'd1;\nendmodule\n"
PRINTING = """module tb; reg [3:0] a; wire [3:0] y; bump u (a, y);
  initial for (a = 0; a < 3; a = a + 1) #1 $display("%0d -> %0d", a, y);
endmodule"""


async def test_a_log_is_saved_by_a_code_action_and_then_judges(tmp_path):
    path = write(tmp_path, {"bump.v": DESIGN, "bump_tb.v": PRINTING})
    async with editor(tmp_path) as session:
        uri = session.open(path)
        [note] = await session.diagnosed(uri, "no-verdict")
        assert note.severity == types.DiagnosticSeverity.Information
        [action] = [one for one in await session.actions(uri, 1) if "golden" in one.title]
        assert "autochip.saveGolden" in str(action.command)
        saved = await session.command("saveGolden", uri)
        assert saved["path"] == str(path.with_name("bump_tb.golden"))
        await session.diagnosed(uri)
        await session.settled()
        where = types.HoverParams(types.TextDocumentIdentifier(uri), types.Position(1, 8))
        assert "the log equals bump_tb.golden" in (await session.client.text_document_hover_async(where)).contents.value
        session.replace(uri, "4'd1", "4'd2")
        assert (await session.command("check", uri))["reason"] == "3 of 3 lines differ from bump_tb.golden"
