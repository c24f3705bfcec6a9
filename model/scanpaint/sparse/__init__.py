"""Sparse voxel networks in plain torch: a convolution is one gather and one matrix product."""
