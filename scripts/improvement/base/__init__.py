"""What every other part needs: errors, files, locks, paths, and the runner's identity."""
