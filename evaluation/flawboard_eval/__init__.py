"""Read datasets and predictions, audit, split and score. No Django, no torch."""

SCORER_VERSION = 2  # Raise it whenever any figure may change for the same files.
