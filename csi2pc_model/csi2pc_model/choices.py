"""The words that users choose among. They stand apart so that the command line can list them without NumPy."""

from typing import Literal

Precision = Literal["auto", "float32"]
SplitProtocol = Literal["subject", "room", "room-reverse"]
