"""Reading a challenge's archive as a browser would from a disk."""

import posixpath
import re
from html import unescape
from urllib.parse import unquote, urlsplit


def dead_links(files):
    """Those that lead to no file or anchor of the archive. `files` maps names to their bytes."""
    dead = []
    for name, content in files.items():
        links = re.findall(r' (?:href|src|action)="([^"]*)"', content.decode()) if name.endswith(".html") else []
        for link in map(unescape, links):
            target = urlsplit(link)
            path = posixpath.normpath(posixpath.join(posixpath.dirname(name), unquote(target.path)))
            found = files.get(path if target.path else name)
            has_anchor = not target.fragment or (found and f'id="{target.fragment}"'.encode() in found)
            if not target.scheme and (found is None or target.query or not has_anchor):
                dead.append((name, link))
    return dead
