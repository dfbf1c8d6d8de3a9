"""The run loop and what is built on it."""
