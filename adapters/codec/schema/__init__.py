"""JSON Schemas, and typed output."""
