"""One module of case generators for each family of ops. Every module here is found by itself."""
