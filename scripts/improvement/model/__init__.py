"""The typed values that the parts pass to each other. They are JSON only on disk and in replies."""
