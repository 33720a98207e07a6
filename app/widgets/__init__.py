"""Panel components, each a thin layer over native HTML elements."""
