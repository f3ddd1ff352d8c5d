"""The two ways in which a story ends badly."""

import time
from collections.abc import Callable
from typing import TypeVar

import requests

T = TypeVar("T")


class Failure(Exception):
    """The providers are at fault."""


class LabError(Exception):
    """The lab is at fault, or lacks an input."""


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"{what}: {found}, not {wanted}")


def wait(what: str, test: Callable[[], T | None], timeout: int = 240) -> T:
    """For something that the lab itself needs."""
    end = time.monotonic() + timeout
    while time.monotonic() < end:
        try:
            if result := test():
                return result
        except (requests.RequestException, ConnectionError):
            pass
        time.sleep(0.5)
    raise LabError(f"waited {timeout} s for {what}")
