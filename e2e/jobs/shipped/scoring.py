"""Reaches the tasks only through --py-files: this folder is on no one's path."""


def score(number: int) -> int:
    return number * number
