"""Finds the numbers that a reader names in the output of a command. Pure."""
