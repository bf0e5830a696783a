"""Errors that users see. Each message is one line that names the cause and any remedy."""


class ScenedexError(Exception):
    """Something that the user can put right."""


class UsageError(ScenedexError):
    """The arguments or the query are wrong."""


class MissingError(ScenedexError):
    """A file or object does not exist."""


class DeniedError(ScenedexError):
    """A file or object may not be read or written."""


class UnavailableError(ScenedexError):
    """A service did not answer. The same call may work later."""


class ConflictError(ScenedexError):
    """Somebody else wrote first."""


def check_version(what: str, found: object, known: int) -> None:
    """Refuse a stored format that this release does not know."""
    if found != known:
        raise ScenedexError(
            f"{what} has format version {found!r}, and this Scenedex reads {known}: upgrade Scenedex"
        )
