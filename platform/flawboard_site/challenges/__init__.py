"""Challenges, tracks, phases and teams."""
