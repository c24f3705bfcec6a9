"""The four views of the scene."""
