"""What does the instrument give each person, and why?"""
