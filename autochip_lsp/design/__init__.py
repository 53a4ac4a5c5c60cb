"""The user's files: the index of a project, the snapshot of a test and its design, and patches to it."""
