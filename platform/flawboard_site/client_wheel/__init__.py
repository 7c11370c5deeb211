"""The light client that matches this site: its wheel, and the warning for a client of another version."""
