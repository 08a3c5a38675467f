"""Point scales: bands for raw predictors, the search for integer points, and risk categories."""
