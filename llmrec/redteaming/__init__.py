"""What it costs to game a recommender: the strongest attack, and the fewest fakes that work."""
