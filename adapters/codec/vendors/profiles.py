"""The prices of Bedrock's inference profiles."""

import re
from decimal import Decimal

from warmwire.adapters.codec.vendors.families import CLAUDE_DEARER_IN_A_REGION
from warmwire.domain.cost import Prices, multiplied


def profile_prices(profile: str, listed: Prices | None, usual: Prices | None) -> Prices | None:
    """The prices of a Bedrock inference profile such as `eu.anthropic.claude-sonnet-5`.

    A model's own id counts as a regional one. `listed` are the catalogue's prices for the profile,
    and `usual` those for its model. The catalogue often copies the one from the other, so they
    count as the profile's own only if they differ.
    """
    region = profile.rpartition("/")[2].partition(".")[0]
    if usual is None or listed not in (None, usual):
        return listed
    if region == "global":
        return usual
    if "claude" in profile and not region.endswith("-gov"):
        is_dearer = re.search(CLAUDE_DEARER_IN_A_REGION, profile)
        return multiplied(usual, Decimal("1.1")) if is_dearer else usual
    # The usual prices are those in the US.
    return usual if region == "us" else listed
