"""The steps that `evaluate`, `screen`, `recheck` and `calibrate` are arranged from."""
