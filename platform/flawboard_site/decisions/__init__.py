"""The decision report: which entry to put on the line, and each vendor's copy of it."""
