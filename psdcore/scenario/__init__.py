"""The scenario and its cut rules, which join what the user declares to the probability laws."""
