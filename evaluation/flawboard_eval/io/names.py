"""Files' names and endings, apart from the readers so that telling a format does not load its library."""

import unicodedata

# Cyrillic and Greek letters that look like Latin ones in either case, and the dashes and quotes of word processors.
LOOK_ALIKES = str.maketrans("авекмнорстухіοα‐‑‒–—−’", "abekmhopctyxioa------'")
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".xlsx")
DOWNLOAD_RECORDS = ".flawboard"  # The folder in which a download describes itself.


def under(folder: str, name: str) -> str:
    """A name within its folder or subset, which may itself be nameless."""
    return f"{folder}/{name}" if folder else name


def without_suffix(name: str, suffixes: tuple[str, ...] = PHOTO_SUFFIXES) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(suffixes) else name


def plain_name(name: str) -> str:
    """A class name as it is shown: without invisible characters, and with single, ordinary spaces."""
    visible = "".join(character for character in name if unicodedata.category(character) != "Cf")
    return " ".join(unicodedata.normalize("NFC", visible).split())


def name_key(name: str) -> str:
    """Equal for names that look alike, such as “oil stain” with a no-break space, in capitals or in wide letters."""
    return unicodedata.normalize("NFKC", plain_name(name)).casefold().translate(LOOK_ALIKES)
