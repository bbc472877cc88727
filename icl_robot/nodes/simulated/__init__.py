"""The simulator's stand-ins for the real drivers, on their topics and with their quirks."""
