"""What is known about each vendor, as data: one file each, which sets `VENDOR`.

`built_in` loads each when it is first used, and a `directory` finds them by id. `record`, `quirks`
and `route` give a record its shape. `families` has the facts about models that several vendors
serve, and `compatible` the record of a host that has no file.
"""

from warmwire.adapters.codec.vendors.built_in import (
    BUILT_IN,
    REGION_IN_URL,
    VENDORS,
    own_id,
    tariff_of,
)
from warmwire.adapters.codec.vendors.compatible import compatible_host
from warmwire.adapters.codec.vendors.directory import VendorDirectory
from warmwire.adapters.codec.vendors.families import CLAUDE_BINDS_THINKING, RECENT_MODELS
from warmwire.adapters.codec.vendors.profiles import profile_prices
from warmwire.adapters.codec.vendors.quirks import OutputMechanism, Quirks, bare_model
from warmwire.adapters.codec.vendors.record import Tariff, Vendor, serves
from warmwire.adapters.codec.vendors.route import Route, UrlVariable, joined_url, path_segment
