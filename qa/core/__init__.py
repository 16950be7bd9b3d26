"""What every other package needs: errors, limits, safe writing, progress bars and array types."""
