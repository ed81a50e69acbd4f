"""Score a clustering whose objects are spread over several processes, one per GPU or on the CPU.

torchrun --standalone --nproc-per-node 2 examples/evaluate_ddp.py
"""

import os

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, TensorDataset

import concordant as cc
from concordant.torchmetrics import ExternalScores, InternalScores

OBJECTS, CLUSTERS = 3001, 8


def start():
    """Join the process group, and return this rank's device."""
    if torch.cuda.device_count() < int(os.environ["LOCAL_WORLD_SIZE"]):
        dist.init_process_group("gloo")
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    dist.init_process_group("nccl", device_id=device)
    return device


def main():
    device = start()
    torch.manual_seed(0)  # The same data and model on all ranks.
    centres, labels = torch.randn(CLUSTERS, 16), torch.randint(CLUSTERS, (OBJECTS,))
    data = TensorDataset(centres[labels] + torch.randn(OBJECTS, 16), labels)

    def model(x, temperature=2.0):
        return (-torch.cdist(x, centres.to(device)).square() / temperature).softmax(1)

    # DistributedSampler would repeat objects to make the shards equal. This takes each once.
    shard = range(dist.get_rank(), len(data), dist.get_world_size())
    external = ExternalScores(num_classes=CLUSTERS, num_clusters=CLUSTERS).to(device)
    internal = InternalScores(["silhouette", "davies_bouldin"]).to(device)
    for x, target in DataLoader(data, batch_size=256, sampler=shard):
        x = x.to(device)
        shares = model(x)
        external.update(shares, target.to(device))
        internal.update(x, shares)
    report = external.compute()  # Every rank calls these, and gets the scores of all objects.
    report.update(internal.compute())

    # The same without metric objects: a sharp model against a blunt one.
    x = data.tensors[0][list(shard)].to(device)
    report["aci_between_models"] = cc.distributed.compare(model(x), model(x, 8.0), "aci")["aci"]

    if dist.get_rank() == 0:
        x = data.tensors[0].to(device)
        print(cc.Report(report))
        print(f"ACI in one process: {cc.aci_score(labels, model(x)):.6g}")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
