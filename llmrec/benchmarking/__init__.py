"""The standard benchmark: fixed tasks, and a leaderboard that any defence can enter."""
