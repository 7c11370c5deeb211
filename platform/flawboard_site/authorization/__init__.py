"""Giving a program a token, on the account page or by approving its login, and holding it to its limits."""
