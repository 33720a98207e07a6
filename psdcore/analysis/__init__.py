"""Pure functions from a scenario to frozen results."""
