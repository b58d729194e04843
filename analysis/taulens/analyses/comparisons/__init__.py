"""Paired comparisons: does one run score higher than another on the same tasks?"""
