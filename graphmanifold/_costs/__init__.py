"""The fitted cost models that choose between methods. None changes a result; each says how it was fitted."""
