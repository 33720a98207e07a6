"""Numbers, results and fields in words, and small pieces of HTML."""
