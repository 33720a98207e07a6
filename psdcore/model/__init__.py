"""What a scenario is made of, and the probability laws it implies."""
