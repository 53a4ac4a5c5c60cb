"""All that a front end may import."""
