"""What the menus do with files."""
