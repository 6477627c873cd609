"""Detection of fake users: the survey's section 3.1."""
