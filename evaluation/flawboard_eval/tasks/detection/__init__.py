"""The `box` and `mask` tasks."""
