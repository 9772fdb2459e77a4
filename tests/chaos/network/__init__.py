"""The form of `make chaos` in which each part is a host of its own, and the links fail."""
