"""The local page: a thin door onto the library. Needs the `app` extra."""
