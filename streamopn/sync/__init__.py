"""Synchronization matrices and their clusters."""
