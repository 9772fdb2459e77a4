"""A web worker's side of the queue: commands go in, and results come back."""
