"""Displays: the terminal, the dashboard and the report."""
