"""The experiments of both papers, the claims that they test, and their figures."""
