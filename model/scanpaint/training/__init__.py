"""Teaching a generator, from real pairs and simulated streets."""
