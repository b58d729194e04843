"""Subgroups: in which tasks does a gap lie?"""
