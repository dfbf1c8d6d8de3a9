"""Blocks in, frames and alerts out, with no I/O and no wall clock."""
