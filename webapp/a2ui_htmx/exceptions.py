"""The exceptions that cross packages. `web/errors.py` maps them to HTTP statuses."""


class SetupError(Exception):
    """The server cannot start as it is set up. The text says what to change."""


class BadSettings(Exception):
    """Settings or a request's body are not valid. The text names each one that is wrong."""


class NotFound(Exception):
    pass


class NotAllowed(Exception):
    """A change conflicts with a quota, or with what the operator's folders say."""


class CatalogError(Exception):
    """A catalog is refused. The text names the file and the place."""

    def __init__(self, file: str, problem: object) -> None:
        super().__init__(f"{file}: {problem}")


class NoSuchSession(Exception):
    pass


class TooMany(Exception):
    """A quota or a limit on sessions, streams, requests or memory is reached. The text names it."""


class KeyReused(Exception):
    def __init__(self) -> None:
        super().__init__("This Idempotency-Key was used for other messages.")


class StoreUnavailable(Exception):
    """The store is down or full. A write may or may not have happened, and is not acknowledged."""


class AgentFailed(Exception):
    """An agent's turn failed. The text is for the log; the viewer sees only a general notice."""

    def __init__(self, problem: str, *, unreached: bool = False) -> None:
        super().__init__(problem)
        self.unreached = unreached
        """Whether the agent certainly did not act, so that trying again is safe."""
