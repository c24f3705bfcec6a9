"""Generated colour for laser scans. Names load on first use, so importing this needs neither torch nor Qt."""

import os

import lazy_loader

# torch's threads spin while they wait for each other. When anything else is using a core (software OpenGL, another
# program), that makes a frame ten times slower. OpenMP reads this once, as torch is imported.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
