"""The errors that an operator sees. Each message is one sentence that names the cause."""


class TurfwatchError(Exception):
    """Base of the family. Carries the exit status and the HTTP status that stand for it."""

    exit_status = 2
    http_status = 400


class BadInput(TurfwatchError):
    """A file, argument or setting cannot be used."""


class NotFound(TurfwatchError):
    """The thing asked for is not on record."""

    http_status = 404


class TooLarge(TurfwatchError):
    """The input is past a stated limit."""

    http_status = 413


class Unsupported(TurfwatchError):
    """The input is in an encoding that is not read."""

    http_status = 415


class Refused(TurfwatchError):
    """The caller may not do this."""

    exit_status = 1
    http_status = 403


class Unavailable(TurfwatchError):
    """The service or its storage cannot take the work now. Trying again later is safe."""

    http_status = 503
    retry_after: float = 0
    """The seconds that a server asked us to wait."""


class Overloaded(Unavailable):
    """Too much is being asked at once. Nothing was done."""

    http_status = 429
