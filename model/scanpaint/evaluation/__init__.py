"""Judging a generator against real photos, and exporting labelled pictures to judge others with."""
