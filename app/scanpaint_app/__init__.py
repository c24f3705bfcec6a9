"""The scanpaint window."""
