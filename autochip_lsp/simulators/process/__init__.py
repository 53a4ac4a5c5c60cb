"""Child processes under limits of time and memory, and their scratch folders."""
