"""Telling people what has happened, on the site and by mail."""
