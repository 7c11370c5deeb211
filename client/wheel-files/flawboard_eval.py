"""Stands in for the package, as flawboard.py does."""

import flawboard_client

flawboard_client.load(__name__)
