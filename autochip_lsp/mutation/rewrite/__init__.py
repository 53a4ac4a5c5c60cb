"""Edits that add, move or remove statements and declarations in the layout of the text around them."""
