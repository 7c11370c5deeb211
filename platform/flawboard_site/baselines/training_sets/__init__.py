"""Data-generation tracks, as VISION's Track 2: an entry is a training set, and the model is fixed."""
