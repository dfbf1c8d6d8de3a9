"""What flows: streams, blocks, settings, records, results and errors."""
