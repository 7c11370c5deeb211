"""Read datasets and predictions, audit, split and score. No Django, no torch."""
