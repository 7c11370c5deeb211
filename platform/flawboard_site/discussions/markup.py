"""Anyone with an account can post, so a post may do less than an organizer's page."""

import html

import nh3
from markdown_it import MarkdownIt

# A picture would make its readers' browsers request whatever address it names.
_markdown = (
    MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")
)


def as_html(body: str) -> str:
    return nh3.clean(_markdown.render(body), link_rel="nofollow ugc noopener noreferrer")


def as_words(body: str) -> str:
    """Without its markup, as one line."""
    return " ".join(html.unescape(nh3.clean(_markdown.render(body), tags=set())).split())
