"""The demo: synthetic fabric, simulated teams, and one real baseline."""
