"""Learn clusters of the digits without labels, from `aci_loss` between two views of each image.

As in SCAN (Van Gansbeke et al. 2020), the second view is one of the image's nearest neighbours.

python examples/train_two_views.py --seeds 10
"""

import argparse
import statistics

import torch
from sklearn.datasets import load_digits
from torch import nn

import concordant as cc
from concordant.losses import aci_loss

CLUSTERS, NEIGHBOURS, BATCH = 10, 10, 256


def entropy(shares):
    return -(shares * shares.clamp(min=1e-8).log()).sum(-1).mean()


def aci_alone(p, q):
    return aci_loss(p, q)


def aci_recipe(p, q):
    """Agreement, with confident rows and clusters of balanced size."""
    return aci_loss(p, q) + entropy(p) - 3 * entropy(p.mean(0))


def scan(p, q):
    return -(p * q).sum(1).clamp(min=1e-8).log().mean() - 5 * entropy(p.mean(0))


def train(loss, images, neighbours, steps):
    model = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, CLUSTERS), nn.Softmax(-1))
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
    for _ in range(steps):
        anchors = torch.randint(len(images), (BATCH,))
        others = neighbours[anchors, torch.randint(NEIGHBOURS, (BATCH,))]
        optimizer.zero_grad()
        loss(model(images[anchors]), model(images[others])).backward()
        optimizer.step()
    return model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=300)
    args = parser.parse_args()
    pixels, labels = load_digits(return_X_y=True)
    images = torch.tensor((pixels - pixels.mean(0)) / 16, dtype=torch.float32)
    neighbours = torch.cdist(images, images).topk(NEIGHBOURS + 1, largest=False).indices[:, 1:]
    for loss in (aci_alone, aci_recipe, scan):
        scores = []
        for seed in range(args.seeds):
            torch.manual_seed(seed)
            model = train(loss, images, neighbours, args.steps)
            scores.append(cc.clustering_accuracy(labels, model(images)).item())
        mean, spread = statistics.mean(scores), statistics.pstdev(scores)
        print(f"{loss.__name__}: {mean:.3f} ± {spread:.3f}")


if __name__ == "__main__":
    main()
