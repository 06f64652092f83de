"""The parts of improvement-runner; docs/architecture.md is the map."""

VERSION = "0.2.0"
