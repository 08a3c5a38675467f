"""Which sentences are especially long, and who gets them?"""
