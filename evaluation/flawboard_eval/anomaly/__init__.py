"""The `anomaly` task."""
