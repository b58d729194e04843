"""Replay stored conversations in the user's own tau2, which runs in another interpreter."""
