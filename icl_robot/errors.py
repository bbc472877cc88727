"""The one exception for mistakes that a user can fix."""


class UserError(ValueError):
    """Bad input or a missing prerequisite. The message names the cause."""
