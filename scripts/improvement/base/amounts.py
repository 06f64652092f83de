"""Bare gains, numbers and lists as text. `verdict/phrases.py` adds units and directions."""


def amount(gain: float, relative: bool) -> str:
    """A measured gain. A small one keeps its digits, so that it never reads as a tie."""
    if not relative:
        return number(gain)
    form = ".1f" if 0.001 <= abs(gain) < 1000 else ".2g"
    return f"{gain * 100:{form}}%" if gain else "0%"


def exact(gain: float, relative: bool) -> str:
    """A threshold or a tick, without the zeros that a measurement would keep."""
    return f"{gain * 100 + 0:g}%" if relative else f"{gain + 0:g}"


def listed(names: list[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def number(value: float) -> str:
    form = ",.0f" if 1000 <= abs(value) < 1e12 else ".4g"
    return f"{value:{form}}" if value else "0"
