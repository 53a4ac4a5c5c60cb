"""Lines, edits and diagnostics of any text. Nothing here knows Verilog."""
