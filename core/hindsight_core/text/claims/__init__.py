"""What a text claims, and whether a later claim repeats or changes an earlier one. By rule, with no model."""

from .claim import Claim, Reading
from .read import read_claims
from .surface import Details, details
from .verdict import judge

__all__ = ["Claim", "Details", "Reading", "details", "judge", "read_claims"]
