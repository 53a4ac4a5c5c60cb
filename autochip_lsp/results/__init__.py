"""The typed results that leave the program: as Python objects, as `--json`, over LSP and over MCP.

`scripts/protocol.py` generates the JSON schema and the extension's types from them. Nothing here imports the engine.
"""
