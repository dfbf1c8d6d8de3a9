"""Where records and samples go: one file per format or transport."""
