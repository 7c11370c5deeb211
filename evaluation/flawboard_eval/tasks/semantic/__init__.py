"""The `semantic` task."""
