"""Pooling: how runs with equal factors are combined within each task and across domains."""
