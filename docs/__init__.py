"""The manual, as a package so that the server can show it."""
