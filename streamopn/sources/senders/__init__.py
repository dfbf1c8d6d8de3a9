"""ZeroMQ senders that know nothing of our protocol."""
