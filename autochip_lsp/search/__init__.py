"""The tree search: prompts, reply extraction, events and the record of a run."""
