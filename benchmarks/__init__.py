"""Flawboard and its peers, side by side on synthetic workloads. Run with `make bench`."""
