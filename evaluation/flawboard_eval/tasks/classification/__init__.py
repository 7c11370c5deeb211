"""One class for each image. Start at `declaration`."""
