"""What a user declares: fields, curves, priors, pulses, populations and the region."""
