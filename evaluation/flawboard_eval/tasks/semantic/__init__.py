"""Label maps. Start at `declaration`."""
