"""What would a better point scale be?"""
