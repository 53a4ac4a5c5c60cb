"""The user's file: its spec, directives and linked files, and edits back into it."""
