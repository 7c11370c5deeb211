"""Recipes for the box and mask tasks."""
