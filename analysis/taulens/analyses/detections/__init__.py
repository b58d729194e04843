"""The rate of each kind of error, from any detector."""
