"""What `compare` adds to a round: its two sides, its contract, and what it lists."""
