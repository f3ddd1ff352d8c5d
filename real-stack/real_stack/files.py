"""Where things are: the project, the real programs, and the directory of one lab."""

import os
import time
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
PROJECT = PACKAGE.parent.parent
LAB_VARIABLE = "REAL_STACK_LAB"


def source(path: str) -> Path:
    return Path(os.environ["STACK"], "src", path)


def in_lab(*parts: str) -> Path:
    path = Path(os.environ[LAB_VARIABLE], *parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write(name: str, text: str) -> Path:
    path = in_lab(name)
    path.write_text(text)
    return path


def log_of(name: str) -> Path:
    return in_lab("logs", f"{name}.log")


def log(name: str, *words: object) -> None:
    with log_of(name).open("a") as file:
        print(time.strftime("%T"), *words, file=file)
