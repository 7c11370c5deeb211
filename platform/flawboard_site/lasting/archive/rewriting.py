"""Making a page of the site work without the site."""

from collections.abc import Callable
from html import escape
from html.parser import HTMLParser
from urllib.parse import urlsplit

type Attributes = dict[str, str | None]
type Relink = Callable[[str], str | None]

NEEDS_SERVER = ("script", "form", "button", "select")
VOID = ("area", "br", "col", "hr", "img", "input", "link", "meta", "source", "wbr")
ADDRESS_ATTRIBUTES = ("href", "src")


def rewrite(page: str, relink: Relink) -> str:
    """`relink` gives each address its new form, or None if the archive does not hold it.

    Without its target, a tab, a button or a picture is left out, and any other link stays as text.
    """
    rewriter = _Rewriter(relink)
    rewriter.feed(page)
    rewriter.close()
    return "".join(rewriter.written)


def _followed(link: str, attributes: Attributes) -> str:
    """Anyone can post a link, and each query that they think up would add a file, under a name of their choosing."""
    is_posted = "ugc" in (attributes.get("rel") or "").split()
    return link.partition("?")[0] if is_posted and not link.startswith(("http://", "https://", "mailto:")) else link


class _Rewriter(HTMLParser):
    """Templates, and the sanitizer of users' Markdown, close every element that they open."""

    def __init__(self, relink: Relink) -> None:
        super().__init__()
        self.relink = relink
        self.written: list[str] = []
        self.open_tags: list[str | None] = []  # As they were written. None: left out, with all that is inside.

    @property
    def is_leaving_out(self) -> bool:
        return None in self.open_tags

    def handle_decl(self, decl: str) -> None:
        self.written.append(f"<!{decl}>")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value for name, value in attrs if not name.startswith("hx-")}
        kept = None if self.is_leaving_out or tag in NEEDS_SERVER else self._relinked(tag, attributes)
        if kept:
            spelt = "".join(f' {name}="{escape(value or "")}"' for name, value in attributes.items())
            self.written.append(f"<{kept}{spelt}>")
        if tag not in VOID:
            self.open_tags.append(kept)

    def handle_endtag(self, tag: str) -> None:
        if tag not in VOID and (kept := self.open_tags.pop()):
            self.written.append(f"</{kept}>")

    def handle_data(self, data: str) -> None:
        if not self.is_leaving_out:
            self.written.append(escape(data, quote=False))

    def _relinked(self, tag: str, attributes: Attributes) -> str | None:
        """The tag to write, if any. It changes the address among the attributes."""
        name = next((name for name in ADDRESS_ATTRIBUTES if name in attributes), None)
        if name is None:
            return tag
        address = self.relink(_followed(attributes[name] or "", attributes))
        # As on the site, nothing is loaded from elsewhere: a picture in someone's Markdown could track its readers.
        if address and (tag == "a" or urlsplit(address).scheme in ("", "data")):
            attributes[name] = address
            return tag
        del attributes[name]
        is_control = "nav" in self.open_tags or "button" in (attributes.get("class") or "").split()
        return "span" if tag == "a" and not is_control else None
