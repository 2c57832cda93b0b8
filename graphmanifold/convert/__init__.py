"""A graph in the forms of other libraries, and back."""
