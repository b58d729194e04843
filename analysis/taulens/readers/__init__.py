"""Parse input files into typed records. Readers never modify their input."""
