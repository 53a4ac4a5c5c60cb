"""A search whose candidates are patches to any files of the design under a test."""
