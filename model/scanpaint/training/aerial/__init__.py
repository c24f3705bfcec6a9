"""Training the point networks of a model for airborne scans, on colourized clouds and simulated districts."""
