"""Files' names and endings, apart from the readers so that telling a format does not load its library."""

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
TABLE_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".xlsx")


def under(folder: str, name: str) -> str:
    """A name within its folder or subset, which may itself be nameless."""
    return f"{folder}/{name}" if folder else name


def without_suffix(name: str, suffixes: tuple[str, ...] = PHOTO_SUFFIXES) -> str:
    return name.rpartition(".")[0] if name.lower().endswith(suffixes) else name
