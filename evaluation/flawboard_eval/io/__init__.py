"""Bytes in, values out: archives, text, tables and images. Nothing here knows about scoring."""
