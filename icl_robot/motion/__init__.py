"""From tool poses to safe joint motion."""
