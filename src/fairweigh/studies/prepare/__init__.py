"""How do raw records become one row per case?"""
