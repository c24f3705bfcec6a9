"""Training pairs: what each camera sees of a scan, beside its photo."""
