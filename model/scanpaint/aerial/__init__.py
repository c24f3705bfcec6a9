"""Aerial GANeration (Milz and others): translating between aerial pictures, maps and boxes."""
