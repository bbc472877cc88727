"""Where episodes are kept, and how they become a context."""
