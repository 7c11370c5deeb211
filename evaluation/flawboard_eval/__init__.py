"""Read datasets and predictions, audit, split and score. No Django, no torch."""

__version__ = "0.2.0"  # Of the full install and of the light client, which both hold this package.
SCORER_VERSION = 2  # Raise it whenever any figure may change for the same files.
