"""Train a small DEC-style clustering model on the digits, and score it after every epoch.

python examples/train_dec.py --epochs 15
"""

import argparse

import torch
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import concordant as cc
from concordant.torchmetrics import ExternalScores

CLUSTERS, WIDTH = 10, 10
INDICES = ["clustering_accuracy", "normalized_mutual_info", "adjusted_rand", "aci"]


def digits():
    images, labels = load_digits(return_X_y=True)
    return TensorDataset(torch.tensor(images / 16, dtype=torch.float32), torch.tensor(labels))


class DEC(nn.Module):
    """An encoder, and soft assignments to centres by a Student's t kernel."""

    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, WIDTH))
        self.centres = nn.Parameter(torch.zeros(CLUSTERS, WIDTH))

    def forward(self, images):
        squared = (self.encoder(images)[:, None] - self.centres).square().sum(-1)
        return (-squared.log1p()).softmax(-1)

    def pretrain(self, images, steps):
        """Fit the encoder as half of an autoencoder, and put the centres where k-means does."""
        decoder = nn.Sequential(nn.Linear(WIDTH, 128), nn.ReLU(), nn.Linear(128, 64))
        autoencoder = nn.Sequential(self.encoder, decoder).to(images.device)
        optimizer = torch.optim.Adam(autoencoder.parameters(), lr=3e-3)
        for _ in range(steps):
            batch = images[torch.randint(len(images), (256,))]
            optimizer.zero_grad()
            nn.functional.mse_loss(autoencoder(batch), batch).backward()
            optimizer.step()
        with torch.no_grad():
            self.centres.copy_(cc.kmeans(self.encoder(images), CLUSTERS, rng=0).centers)


def self_training_loss(shares):
    """The divergence from a sharpened, rebalanced copy of the memberships."""
    shares = shares.float()
    target = nn.functional.normalize(shares.detach() ** 2 / shares.detach().sum(0), p=1)
    return nn.functional.kl_div(shares.log(), target, reduction="batchmean")


def read_arguments():
    parser = argparse.ArgumentParser()
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--pretraining-steps", type=int, default=600)
    return parser.parse_args()


def main():
    args = read_arguments()
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    data, model = digits(), DEC().to(device)
    model.pretrain(data.tensors[0].to(device), args.pretraining_steps)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    scores = ExternalScores(INDICES, num_classes=10, num_clusters=CLUSTERS).to(device)
    previous = None
    print("epoch  accuracy    NMI    ARI    ACI  empty  effective  ARI with previous")
    for epoch in range(1, args.epochs + 1):
        for images, _ in DataLoader(data, batch_size=256, shuffle=True):
            with torch.autocast(device, dtype=torch.bfloat16):
                loss = self_training_loss(model(images.to(device)))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

        assigned = []
        for images, labels in DataLoader(data, batch_size=256):  # In the same order every epoch.
            with torch.no_grad(), torch.autocast(device, dtype=torch.bfloat16):
                shares = model(images.to(device))
                scores.update(shares, labels.to(device))
            assigned.append(shares.argmax(1))
        accuracy, nmi, ari, aci = scores.compute().values()
        scores.reset()

        # These two need no true labels: they show collapse, and when training has settled.
        current = torch.cat(assigned)
        usage = cc.cluster_usage(current, n_clusters=CLUSTERS)
        agreement = "" if previous is None else f"{cc.adjusted_rand_score(previous, current):.3f}"
        previous = current
        print(
            f"{epoch:5}  {accuracy:8.3f}  {nmi:.3f}  {ari:.3f}  {aci:.3f}  {usage.n_empty:5}  "
            f"{usage.effective_clusters:9.2f}  {agreement:>17}"
        )


if __name__ == "__main__":
    main()
