"""Trying a contract before it is frozen: the baseline against a copy, then a spoiled copy."""
