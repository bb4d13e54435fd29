"""What a bot would do in a position, and what the other moves cost."""
