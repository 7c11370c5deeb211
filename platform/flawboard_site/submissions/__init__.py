"""From an uploaded file to its evaluations."""
