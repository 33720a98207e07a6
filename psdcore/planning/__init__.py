"""Studies that take many evaluations: budgets, trades, systematics and simulation."""
