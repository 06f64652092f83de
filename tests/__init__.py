"""Puts the source on the path, for unittest, pytest and the benchmarks alike."""

import signal
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "scripts"))
# A job started with `&` ignores Ctrl-C, and so would every runner that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
