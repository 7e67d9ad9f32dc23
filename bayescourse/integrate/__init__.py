"""Sums, integrals and peaks of densities, with no Markov chain. None of them knows a model."""
