"""Recipes for the anomaly task. They train on defect-free images only."""
