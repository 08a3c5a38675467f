"""Does the score predict, and equally for everyone?"""
