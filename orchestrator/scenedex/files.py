"""Which files are photos, which are counted as skipped, and which are passed over."""

_KINDS = {
    "photo": "jpg jpeg jpe jfif png webp tif tiff bmp gif heic heif hif avif mpo",
    "video": "mp4 mov m4v avi mkv webm mts m2ts mpg mpeg wmv 3gp flv",
    "raw": "raw dng cr2 cr3 crw nef nrw arw srf sr2 orf rw2 raf pef srw x3f 3fr iiq rwl",
    "sidecar": "xmp aae json thm lrv pp3 dop xml",
}
_KIND_OF_SUFFIX = {suffix: kind for kind, suffixes in _KINDS.items() for suffix in suffixes.split()}
_CLUTTER = {
    "@eaDir",
    "__MACOSX",
    "#recycle",
    "#snapshot",
    "$RECYCLE.BIN",
    "System Volume Information",
    "lost+found",
}


def kind_of(name: str) -> str:
    """photo, video, raw, sidecar or other, by the suffix."""
    stem, _, suffix = name.rpartition(".")
    return _KIND_OF_SUFFIX.get(suffix.lower(), "other") if stem else "other"


def is_clutter(key: str) -> bool:
    """Whether a file or folder is hidden, or is one that systems leave among photos."""
    name = key.rpartition("/")[2]
    return name.startswith(".") or name in _CLUTTER


def without_suffix(name: str) -> str:
    """A photo's name less its suffix."""
    stem, _, suffix = name.rpartition(".")
    return stem if stem and "/" not in suffix else name
