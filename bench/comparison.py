"""One row of a table of heed against its peers, and the speed rule."""

from dataclasses import asdict, dataclass

from measure import Measurement

REQUIRED_SPEED_UP = 2
SUFFICIENT_SHARE_OF_LIMIT = 0.8


@dataclass(frozen=True)
class Comparison:
    """heed against the peers on one workload at one precision."""

    workload: str
    precision: str
    heed: Measurement
    peers: dict[str, Measurement]
    limit_ms: float
    in_mean: bool

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=lambda name: self.peers[name].ms)

    @property
    def speed_up(self) -> float:
        return self.peers[self.fastest_peer].ms / self.heed.ms

    @property
    def share_of_limit(self) -> float:
        return self.limit_ms / self.heed.ms

    @property
    def meets_rule(self) -> bool:
        return self.speed_up >= REQUIRED_SPEED_UP or self.share_of_limit >= SUFFICIENT_SHARE_OF_LIMIT

    @property
    def leanest_peer_mb(self) -> float:
        return min(peer.mb for peer in self.peers.values())

    def record(self) -> dict[str, object]:
        return {
            "workload": self.workload,
            "precision": self.precision,
            "heed_ms": self.heed.ms,
            "peer": self.fastest_peer,
            "peer_ms": self.peers[self.fastest_peer].ms,
            "limit_ms": self.limit_ms,
            "heed_mb": self.heed.mb,
            "peer_mb": self.leanest_peer_mb,
            "peers": {name: asdict(peer) for name, peer in self.peers.items()},
        }

    def cells(self) -> dict[str, str]:
        """The row of the table, by column heading."""
        return {
            "Workload": self.workload if self.in_mean else f"({self.workload})",
            "Precision": self.precision,
            "heed ms": f"{self.heed.ms:.1f}",
            "Fastest peer": self.fastest_peer,
            "Peer ms": f"{self.peers[self.fastest_peer].ms:.1f}",
            "Speed-up": f"{self.speed_up:.2f}×",
            "Of limit": f"{self.share_of_limit:.0%}",
            "Rule": "met" if self.meets_rule else "missed",
            "heed MB": f"{self.heed.mb:.0f}",
            "Peer MB": f"{self.leanest_peer_mb:.0f}",
        }
