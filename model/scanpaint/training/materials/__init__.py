"""Training the material network, on labelled clouds and simulated scans."""
