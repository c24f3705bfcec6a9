"""Scoring a model against real photos and labelled clouds."""
