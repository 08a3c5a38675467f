"""How sure can we be about one person?"""
