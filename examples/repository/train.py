"""Fit a logistic regression on random features, and predict the validation set."""

import argparse

import numpy as np

FEATURES = 40
FREQUENCY = 1.0
LEARNING_RATE = 1.0
STEPS = 200

parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int, default=0)
random = np.random.default_rng(parser.parse_args().seed)

train = np.loadtxt("data/train.csv", delimiter=",", skiprows=1)
directions = random.normal(scale=FREQUENCY, size=(2, FEATURES))
phases = random.uniform(0, 2 * np.pi, FEATURES)


def features_of(points):
    return np.cos(points @ directions + phases) * np.sqrt(2 / FEATURES)


def predict(features, weights):
    return 1 / (1 + np.exp(-features @ weights))


features = features_of(train[:, :2])
weights = np.zeros(FEATURES)
for _ in range(STEPS):
    errors = predict(features, weights) - train[:, 2]
    weights -= LEARNING_RATE * features.T @ errors / len(train)

points = np.loadtxt("data/val.csv", delimiter=",", skiprows=1)
np.savetxt("preds.csv", predict(features_of(points), weights), fmt="%.6f")
