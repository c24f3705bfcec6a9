"""Generated colour for laser scans. Names load on first use, so importing this needs neither torch nor Qt."""

import os

import lazy_loader

# By default torch's threads spin for milliseconds while they wait. When anything else is using a core (software
# OpenGL, another program), that makes a frame ten times slower. Sleeping at once makes it nearly twice as slow, so they
# spin only for the gap between two operations. OpenMP reads these once, as torch is imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
