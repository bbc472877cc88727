"""Suites that measure a policy, and their statistics."""
