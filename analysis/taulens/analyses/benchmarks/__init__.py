"""Score the matrices and packages of tau2 2.0 as benchmarks."""
