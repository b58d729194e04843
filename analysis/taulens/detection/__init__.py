"""Detectors of errors in simulations: rules, reviews and labels."""
