"""The probit model with a lasting effect for each person (Lum, Dunson and Johndrow, 2021)."""
