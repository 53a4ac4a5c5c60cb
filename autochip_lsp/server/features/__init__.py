"""The protocol's requests, a file for each."""
