"""The ZeroMQ protocol."""
