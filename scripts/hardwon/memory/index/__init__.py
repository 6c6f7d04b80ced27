"""Compiling the memory into the files that hooks read."""
