"""How often does the simulated user make an error, and what does that do to a score?"""
