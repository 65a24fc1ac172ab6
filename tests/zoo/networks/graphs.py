"""Graph networks, for any number of nodes and edges."""

from unittest import mock

import numpy as np
import torch
from torch import nn

from network import DYNAMO, TORCHSCRIPT, Input, indices, network, normal

GRAPH = {"nodes": normal("N", 8), "edges": indices(2, "E", below="N")}
SIZES = {"N": (4, 10, 30), "E": (6, 25, 100)}


def layers():
    # The library scripts two classes as it is imported, which PyTorch 2.16 can no longer do.
    with mock.patch.object(torch.jit, "script", lambda it: it, create=True):
        import torch_geometric.nn

    return torch_geometric.nn


def over_edges(model):
    return model, lambda model, *graph: model(*graph)


@network("torch_geometric", GRAPH, **SIZES)
def gcn():
    return over_edges(layers().GCN(8, 8, 2))


@network("torch_geometric", GRAPH, [TORCHSCRIPT], **SIZES)
def gat():
    return over_edges(layers().GAT(8, 8, 2, heads=2))


@network("torch_geometric", GRAPH, **SIZES)
def graphsage():
    return over_edges(layers().GraphSAGE(8, 8, 2))


@network("torch_geometric", GRAPH, [DYNAMO], **SIZES)
def edge_convolution():
    return over_edges(layers().EdgeCNN(8, 8, 1))


MEMBERSHIP = Input(("N",), lambda random, shape, _: np.sort(random.integers(3, size=shape)))


@network("torch_geometric", {**GRAPH, "graph": MEMBERSHIP}, [TORCHSCRIPT], **SIZES)
def gin_with_pooling():
    def call(model, nodes, edges, graph):
        return model[1](layers().global_mean_pool(model[0](nodes, edges), graph))

    return nn.ModuleList([layers().GIN(8, 8, 2), nn.Linear(8, 2)]), call


@network("torch_geometric", GRAPH, [TORCHSCRIPT], **SIZES)
def graph_transformer():
    return over_edges(layers().TransformerConv(8, 4, heads=2))


@network("torch_geometric", GRAPH, [DYNAMO], **SIZES)
def pna():
    aggregators, scalers = ["mean", "min", "max", "std"], ["identity", "amplification"]
    return over_edges(layers().PNAConv(8, 8, aggregators, scalers, torch.tensor([1, 4, 3, 2])))


@network("torch_geometric", {**GRAPH, "places": normal("N", 3)}, **SIZES)
def point_transformer():
    def call(model, nodes, edges, places):
        return model(nodes, places, edges)

    return layers().PointTransformerConv(8, 8, add_self_loops=False), call
