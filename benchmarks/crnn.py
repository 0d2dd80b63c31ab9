"""The detector's peer: a small convolutional recurrent network in PyTorch, as in DCASE's baselines."""

import librosa
import numpy as np
import torch
from scipy.ndimage import median_filter

from audiolect.core.timeline import runs_of
from audiolect.io import stream_audio

RATE, BANDS, UPDATES, BATCH, FRAMES = 16_000, 64, 1000, 16, 128


class Crnn(torch.nn.Module):
    def __init__(self, n_classes):
        super().__init__()
        layers, nn = [], torch.nn
        for inputs, outputs, pool in ((1, 16, 4), (16, 32, 2), (32, 32, 2)):
            layers += [
                nn.Conv2d(inputs, outputs, 3, padding=1),
                nn.BatchNorm2d(outputs),
                nn.ReLU(),
                nn.MaxPool2d((1, pool)),
            ]
        self.convolutions = nn.Sequential(*layers)
        self.recurrence = nn.GRU(32 * BANDS // 16, 64, batch_first=True, bidirectional=True)
        self.output = nn.Linear(128, n_classes)

    def forward(self, powers):
        logs = torch.log(powers + 1e-4 * powers.mean() + 1e-12)
        hidden = self.convolutions((logs - logs.mean(dim=(1, 2), keepdim=True))[:, None] / 3)
        return self.output(self.recurrence(hidden.permute(0, 2, 1, 3).flatten(2))[0])


def mel_powers(recording, hop_seconds):
    samples = np.concatenate(list(stream_audio(recording, RATE)))
    hop = round(hop_seconds * RATE)
    powers = librosa.feature.melspectrogram(
        y=samples, sr=RATE, n_fft=max(512, 2 * hop), hop_length=hop, n_mels=BANDS
    )
    return powers.T / powers.mean()


def train(annotated, hop_seconds):
    """Returns a function from recordings to (path, start, end, label) rows."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    names, rng = (
        sorted({event[2] for each in annotated for event in each.annotation}),
        np.random.default_rng(0),
    )
    powers, targets = [mel_powers(each.recording, hop_seconds) for each in annotated], []
    for each, own in zip(annotated, powers, strict=True):
        targets.append(np.zeros((len(own), len(names)), np.float32))
        for start, end, label in each.annotation:
            targets[-1][round(start / hop_seconds) : round(end / hop_seconds), names.index(label)] = 1
    powers, targets = (torch.from_numpy(np.concatenate(each)) for each in (powers, targets))
    network = Crnn(len(names))
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=UPDATES)
    for _ in range(UPDATES):
        one, other = rng.integers(len(powers) - FRAMES, size=(2, BATCH, 1)) + np.arange(FRAMES)
        mixed = torch.from_numpy(rng.random((BATCH, 1, 1)) < 0.5)
        logits = network(powers[one] + mixed * powers[other])
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            logits, torch.maximum(targets[one], mixed * targets[other])
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    network.eval()

    @torch.inference_mode()
    def detect(recording):
        logits = network(torch.from_numpy(mel_powers(recording, hop_seconds))[None])[0].numpy()
        active = median_filter(logits, (3 if hop_seconds < 0.02 else 9, 1)) > 0
        return [
            (*run * hop_seconds, name)
            for name, own in zip(names, active.T, strict=True)
            for run in runs_of(own)
        ]

    return lambda recordings: [(each.name, *event) for each in recordings for event in detect(each)]
