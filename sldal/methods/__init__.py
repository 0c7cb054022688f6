"""The maths, as pure functions on arrays. It imports no other folder."""
