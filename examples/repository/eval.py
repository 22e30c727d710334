"""Print the log loss of preds.csv."""

import numpy as np

labels = np.loadtxt("data/val_labels.csv", skiprows=1)
predictions = np.loadtxt("preds.csv").reshape(labels.shape).clip(1e-6, 1 - 1e-6)
chances = np.where(labels == 1, predictions, 1 - predictions)
print(f"val_loss: {-np.log(chances).mean():.5f}")
