"""Rough training pairs from street photos that have no scan: a scan is inferred for each photo."""
