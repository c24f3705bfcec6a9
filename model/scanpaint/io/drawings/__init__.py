"""Edits from the drawings of CAD and GIS programs. Each reader gives a `Drawing`, and styles make edits of that."""
