"""Comparing entries with one another, to find copies and probing. It reads only what every task keeps as evidence."""
