"""SIGTERM and SIGHUP end a command as Ctrl-C does: once, and never while a round is recorded."""

import signal

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_SIGNALS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
received: list[int] = []


def install() -> None:
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    if hasattr(signal, "SIGTSTP"):  # suspended, it would spend its budget and hold others up
        signal.signal(signal.SIGTSTP, lambda *_: None)


def hold() -> None:
    """From here on the command runs to its end."""
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)


def by_ctrl_c() -> bool:
    return signal.SIGINT in received


def _interrupt(number: int, _frame: object) -> None:
    hold()
    received.append(number)
    raise KeyboardInterrupt
