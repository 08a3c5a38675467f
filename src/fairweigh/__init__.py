"""fairweigh"""
