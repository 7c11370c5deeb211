"""Boards, and what is made from them, as one viewer may see them."""
