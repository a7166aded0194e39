"""The one exception that users are meant to read."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names it, then the cause."""

    def __init__(self, subject: object, cause: str) -> None:
        super().__init__(subject, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.cause}"
