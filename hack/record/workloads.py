"""The Python programs whose memory is recorded. Usage: workloads.py KIND SIZE SEED"""

import importlib
import random
import sys


def graph(size: int, seed: int) -> None:
    """Builds a scale-free graph, and runs BFS, connected components and PageRank on it."""
    igraph = importlib.import_module("igraph")
    random.seed(seed)
    network = igraph.Graph.Barabasi(350_000 * size, 10)
    for root in range(6):
        network.bfs(root)
    network.connected_components()
    network.pagerank()
    network.simplify().coreness()
    network.pagerank(damping=0.95)


def analytics(size: int, seed: int) -> None:
    """Loads a table of ratings in parts, and joins, groups and sorts it."""
    numpy, pandas = importlib.import_module("numpy"), importlib.import_module("pandas")
    draw, rows = numpy.random.default_rng(seed), 500_000
    ranges = {"user": 200_000, "item": 30_000, "stars": 5}
    parts = []
    for _ in range(10 * size):
        part = pandas.DataFrame({name: draw.integers(0, top, rows) for name, top in ranges.items()})
        parts.append(part.sort_values(["user", "item"]))
    ratings = pandas.concat(parts)
    del parts
    for key in ("user", "item") * 3:
        means = ratings.groupby(key).stars.mean().rename("mean")
        joined = ratings.join(means, on=key)
        joined.assign(bias=joined.stars - joined["mean"]).sort_values("bias").tail(100)


def training(size: int, seed: int) -> None:
    """Trains a small 3D convolutional network. Each epoch fills a cache of volumes and drops it."""
    torch = importlib.import_module("torch")
    torch.manual_seed(seed)
    layers = torch.nn
    network = layers.Sequential(layers.Conv3d(1, 8, 3), layers.ReLU(), layers.Conv3d(8, 1, 3))
    optimiser = torch.optim.Adam(network.parameters())
    for _ in range(4):
        cache = []
        for _ in range(8 * size):
            cache.append(torch.randn(40, 1, 64, 64, 64))
            optimiser.zero_grad()
            network(cache[-1][:4]).square().mean().backward()
            optimiser.step()


if __name__ == "__main__":
    {"graph": graph, "analytics": analytics, "training": training}[sys.argv[1]](*map(int, sys.argv[2:]))
