"""The whole scenario and its cut, which join the declarations to their laws."""
