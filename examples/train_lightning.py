"""The model and scores of train_dec.py under Lightning, keeping the checkpoint with the best NMI.

python examples/train_lightning.py --epochs 15
"""

from tempfile import TemporaryDirectory

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader
from train_dec import CLUSTERS, DEC, INDICES, digits, read_arguments, self_training_loss

import concordant as cc
from concordant.torchmetrics import ExternalScores


class Clusterer(lightning.LightningModule):
    def __init__(self, model):
        super().__init__()
        self.model = model
        self.scores = ExternalScores(INDICES, num_classes=10, num_clusters=CLUSTERS)
        self.assigned, self.previous = [], None

    def training_step(self, batch):
        return self_training_loss(self.model(batch[0]))

    def validation_step(self, batch):
        images, labels = batch
        shares = self.model(images)
        self.scores.update(shares, labels)
        self.assigned.append(shares.argmax(1))

    def on_validation_epoch_end(self):
        # Logging in validation_step would average the mini-batches, which inflates the scores.
        report = self.scores.compute()
        self.scores.reset()
        current, self.assigned = torch.cat(self.assigned), []
        usage = cc.cluster_usage(current, n_clusters=CLUSTERS)
        report["effective_clusters"] = usage.effective_clusters
        if self.trainer.sanity_checking:
            return
        if self.previous is not None:
            report["ari_with_previous"] = cc.adjusted_rand_score(self.previous, current)
        self.previous = current
        self.log_dict(report)
        self.print(f"Epoch {self.current_epoch + 1}\n{cc.Report(report)}\n")

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), lr=1e-3)


def main():
    args = read_arguments()
    torch.manual_seed(0)
    data, model = digits(), DEC()
    model.pretrain(data.tensors[0], args.pretraining_steps)
    with TemporaryDirectory() as folder:
        checkpoint = ModelCheckpoint(folder, monitor="normalized_mutual_info", mode="max")
        trainer = lightning.Trainer(
            max_epochs=args.epochs,
            devices=1,
            precision="bf16-mixed",
            callbacks=[checkpoint],
            logger=False,
            enable_progress_bar=False,
        )
        trainer.fit(Clusterer(model), DataLoader(data, 256, shuffle=True), DataLoader(data, 256))
        best = Clusterer.load_from_checkpoint(checkpoint.best_model_path, model=DEC())
    images, labels = data.tensors
    restored = cc.normalized_mutual_info_score(labels, best.model(images.to(best.device)).argmax(1))
    print(f"Best NMI {checkpoint.best_model_score:.3f}; restored, in float32, {restored:.3f}")


if __name__ == "__main__":
    main()
