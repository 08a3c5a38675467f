"""A page on the user's own machine: it collects choices, calls the library and shows the report."""
