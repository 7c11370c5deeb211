"""Boxes and instance masks. Start at `declaration`."""
