"""How long data is expected to take between two nodes."""

# A radio carries messages above this size at a better rate.
BULK_BYTES = 100 * 1024


class Way:
    """The figures between two nodes at some time: their leg's, at the rates that radios allow."""

    def __init__(self, latency: float, bandwidth: float, bulk: float, overhead: float) -> None:
        self.latency, self.bandwidth, self.overhead, self._bulk = latency, bandwidth, overhead, bulk

    def seconds(self, size: int) -> float:
        """Estimate a transfer on an idle network."""
        return self.latency + size / (self._bulk if size > BULK_BYTES else self.bandwidth)

    def round_trip(self, there: int, back: int) -> float:
        """Estimate a task's overhead and its two transfers, in one call."""
        inbound = self.latency + there / (self._bulk if there > BULK_BYTES else self.bandwidth)
        outbound = self.latency + back / (self._bulk if back > BULK_BYTES else self.bandwidth)
        return self.overhead + inbound + outbound
