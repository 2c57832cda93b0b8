"""How work runs: compiled, on threads, with a progress bar, and within memory."""
