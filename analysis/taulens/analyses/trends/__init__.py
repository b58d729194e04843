"""Trends: how does the score change over a numeric factor, such as the training step?"""
