"""What collectors on other hosts call."""

from ...collectors.remote.parcel import Parcel
from ...schemas.delivery import Receipt
from ..operation import Params, Request, command, query
from .intake import Stored


@query("hosts/clock", roles=("collector",))
def clock(request: Request, params: Params) -> int:
    """The server's time in microseconds, against which a host measures its own clock."""
    return request.service.clock()


class ParcelParams(Params):
    parcel: Parcel


@command("hosts/parcels", roles=("collector",))
def deliver(request: Request, params: ParcelParams) -> Stored:
    """Store a host's batches, on the server's clock. Sending them again adds nothing."""
    total = Receipt()
    for batch in params.parcel.unpack():
        total.add(request.service.ingest(batch))
    return Stored.of(total)
