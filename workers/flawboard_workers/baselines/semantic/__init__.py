"""Recipes for the semantic task, on visible and thermal frames."""
