"""What the terminal UI and the agent share: requests, jobs in other processes, and views."""
