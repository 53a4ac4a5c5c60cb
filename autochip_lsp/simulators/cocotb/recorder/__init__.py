"""Records what a cocotb test writes, reads and asserts. It runs inside the simulator, in the project's own Python.

The folder is copied there under another name, so its imports are relative, and that Python may be as old as 3.9. Only
code that `instrument` has rewritten uses it, through `hooks`.
"""
