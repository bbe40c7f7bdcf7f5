"""How a call can fail. Any other exception from an action is taken as `OutcomeUnknown`."""


class Failure(Exception):
    """The message is shown to people and agents, so it must hold no credential."""


class Failed(Failure):
    """It did not happen, and trying again would not help."""


class TryAgain(Failure):
    """It certainly did not happen, and might next time."""

    def __init__(self, message: str, *, after: float | None = None) -> None:
        super().__init__(message)
        self.after = after


class OutcomeUnknown(Failure):
    """It may have happened."""
