"""Train a small PyTorch network with a bias for each latent domain.

    python examples/domain_bias.py CORPUS

CORPUS is any labelled folder or table, such as the `sounds` that `audiolect demo` simulates. The network learns
each frame's label; in a recogniser the targets would be tied states.
"""

import sys

import torch
from torch import nn

import audiolect as al
from audiolect.nn import DomainBias

N_DOMAINS, WIDTH, FRAMES = 8, 64, 100


class Network(nn.Module):
    def __init__(self, n_features, n_classes):
        super().__init__()
        self.first = nn.Sequential(nn.LayerNorm(n_features), nn.Linear(n_features, WIDTH))
        self.domain_bias = DomainBias(N_DOMAINS, WIDTH)
        self.rest = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, n_classes))

    def forward(self, frames, posteriors):
        """(batch, frames, features) and (batch, domains) to (batch, frames, classes)."""
        return self.rest(self.domain_bias(self.first(frames), posteriors))


corpus = al.read_corpus(sys.argv[1])
found = al.domain_codes(al.AcousticDomains(N_DOMAINS).fit(corpus.recordings), corpus)
posteriors = torch.from_numpy(found.posteriors)  # or found.codes, for the one-hot code
features = [torch.from_numpy(each) for each in al.Cepstra().fit_transform(found.recordings)]
labels = al.Corpus(tuple(found.recordings)).labels()
classes = sorted(set(labels))
targets = torch.tensor([classes.index(label) for label in labels])

torch.manual_seed(0)
network = Network(features[0].shape[1], len(classes))
optimiser = torch.optim.Adam(network.parameters(), 0.01)
for step in range(101):
    batch = torch.randint(len(features), (16,))
    frames = torch.stack([features[i][torch.randint(len(features[i]), (FRAMES,))] for i in batch])
    scores = network(frames, posteriors[batch])
    loss = nn.functional.cross_entropy(scores.transpose(1, 2), targets[batch, None].expand(-1, FRAMES))
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    if step % 50 == 0:
        print(f"step {step}: training loss {loss:.4f}")
