"""Trying a contract before it is frozen: the baseline against itself, then against a wreck."""
