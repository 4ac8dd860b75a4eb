"""Saving and loading fits: one zip file of plain data, from which only a fixed list of types is built."""
