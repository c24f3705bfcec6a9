"""What the mouse does in the 2D views."""
