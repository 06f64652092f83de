"""The stages that `evaluate`, `screen`, `recheck` and `calibrate` are arranged from.

A stage takes a `Context` and returns a value: an `Outcome` if the candidate goes no further. What
the control or the machine does wrong is an error, and is raised.
"""
