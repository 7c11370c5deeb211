"""One download for a challenge's paper: its tables, figures, counts and exact settings."""
