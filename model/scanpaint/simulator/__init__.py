"""Random streets, scanned by simulated LiDARs and photographed.

The simulator supplies what real training pairs lack: dense full-height scans, sky, exact material
labels, and the same view with and without leaves. Coordinates are metres, with x along the street,
y to its left and z up; the road is at z = 0.
"""

from scanpaint.simulator.demo_files import CLOUD_NAME, POSES_NAME, write_demo
from scanpaint.simulator.scanners import SimulatedScan
from scanpaint.simulator.surveys import random_scan
