"""What follows from the declarations: the law of the prompt integral given the total."""
