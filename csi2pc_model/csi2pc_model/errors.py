"""The one exception that users are meant to read."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names it, then the cause.

    Where a setting would mend it, the cause ends with the advice, such as "choose one", and `option` names the setting,
    such as "lidar_topic". Each interface completes the sentence with its own spelling of that: a flag, or a parameter.
    """

    def __init__(self, subject: object, cause: str, option: str = "") -> None:
        super().__init__(subject, cause, option)
        self.subject, self.cause, self.option = subject, cause, option

    def __str__(self) -> str:
        return f"{self.subject}: {self.cause}"
