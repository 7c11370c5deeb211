"""Keeping a site running: backups, checks, metrics and logs."""
