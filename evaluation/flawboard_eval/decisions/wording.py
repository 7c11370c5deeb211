"""Numbers as a report spells them."""

import math


def amount(value: float, digits: int = 3) -> str:
    """So many significant digits, without an exponent. Whole numbers keep all of theirs."""
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0
    spelt = f"{value:,.{decimals}f}"
    return spelt.rstrip("0").rstrip(".") if decimals else spelt


def percentage(share: float, digits: int = 2) -> str:
    return f"{amount(100 * share, digits)}%"


def exact_percentage(share: float) -> str:
    """For a share that someone has set."""
    return percentage(share, 6)


def percentage_beside(share: float, limit: float) -> str:
    """With enough digits to show on which side of the limit it lies."""
    for digits in range(2, 8):
        rounded = float(f"{share:.{digits}g}")
        if (rounded - limit) * (share - limit) > 0:
            break
    return percentage(share, digits)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]
