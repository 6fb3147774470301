"""The time that a check may still spend."""

import time

DEFAULT_BUDGET = 15.0


class OutOfTime(Exception):
    """The deadline has passed."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self.end - time.monotonic()

    def share(self, fraction: float) -> "Deadline":
        return Deadline(self.left * fraction)

    def check(self) -> None:
        if time.monotonic() > self.end:
            raise OutOfTime
