"""A vendor's failure as a typed error."""
