"""Tables: text, JSON Lines, Parquet and data frames, stored or live."""
