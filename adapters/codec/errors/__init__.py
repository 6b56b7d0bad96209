"""A vendor's failure as a typed error: `faults` finds its codes and words, `signs` its kind."""

from warmwire.adapters.codec.errors.faults import VendorFault, classify, raise_if_fault, request_id
from warmwire.adapters.codec.errors.signs import CONTENT_FILTER
