"""Find out whether a recommender can be gamed, who is gaming it, and which defence works."""
