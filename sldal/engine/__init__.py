"""Running and keeping units of work. It knows nothing of SLD, and imports no other folder."""
