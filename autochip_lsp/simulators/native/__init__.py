"""The model of a whole test, run by a small simulator in C. It only makes trying edits faster."""
