"""Difficulty: how does success depend on the features of a task?"""
