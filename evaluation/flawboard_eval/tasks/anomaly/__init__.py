"""Anomaly scores and maps. Start at `declaration`."""
