"""Standings, and the boards made of them."""
