"""Has the tool gone stale? Cohort bias, monitoring, and what would have repaired it."""
