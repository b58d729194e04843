"""How well does each run score, and at what cost?"""
