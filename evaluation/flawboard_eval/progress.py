from collections.abc import Callable

type Progress = Callable[[str, int, int], None]  # What is being done, how much of it, out of how much (0: not known).


def silent(stage: str, done: int, total: int) -> None:
    pass
