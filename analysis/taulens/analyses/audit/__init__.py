"""Audit runs, submissions, domain directories and packages, and compare their provenance."""
