"""Where users' data and parameters enter. What passes is clean, and is no longer shared with the caller."""
