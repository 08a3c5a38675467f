"""Would the program work for everyone? Matching and weighting for program evaluation."""
