"""How far edges reach in a network over probes and in one over regions, on `tcga_brca_chr1`."""

from collections.abc import Iterator
from typing import Any

from benchmarks import harness, real_data
from skregion import SpaCC
from skregion.network import RegionNetwork, edge_distance_summary


def measure(quick: bool) -> Iterator[dict[str, Any]]:
    cohort = real_data.load("tcga_brca_chr1")
    X = cohort.X.iloc[:, : 1000 if quick else None]
    regions = SpaCC(cohort.probes).set_output(transform="pandas").fit_transform(X)
    by_probe = RegionNetwork(probes=cohort.probes).fit(X)
    networks = [
        ("probes", by_probe),
        ("regions", RegionNetwork().fit(regions)),
        ("regions, at the probes' alpha", RegionNetwork(by_probe.alpha_).fit(regions)),
    ]
    for nodes, network in networks:
        summary = edge_distance_summary(network.graph_)
        yield {
            "nodes": nodes,
            "count": len(network.nodes_),
            "alpha": network.alpha_,
            "edges": len(network.edges_),
            "under 10 kb": f"{(network.edges_['distance'] < 10_000).mean():.0%}",
        } | {name.removesuffix("_kb"): f"{kb:,.1f} kb" for name, kb in summary.filter(like="_kb").items()}


if __name__ == "__main__":
    harness.run(measure, __doc__)
