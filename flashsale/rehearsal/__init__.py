"""A made-up crowd: the dress rehearsal, and the demo with its samples."""
