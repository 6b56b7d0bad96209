"""From a request to its bytes. Pure: the same request and facts always give the same bytes."""
