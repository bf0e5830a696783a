"""Reading the text files that users write."""

from scenedex_storage.errors import ScenedexError


def decode_text(data: bytes, what: str) -> str:
    """UTF-8, with or without a byte order mark."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ScenedexError(f"{what} is not UTF-8 text: save it as UTF-8")
    return text


def printable(text: str) -> str:
    """Text that is safe on a terminal: control characters and stray bytes of file names become escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
