"""Joining a challenge and forming teams."""
