"""The planted secrets of tests/test_leaks.py, in more places and spellings."""

from tests import test_leaks


class Planted(test_leaks.Planted):
    seeds = range(2, 14)
