"""Splits, the parts of a hidden split, and the names and ids that participants see."""
