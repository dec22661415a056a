"""IRM on coloured MNIST in a plain loop: `python coloured_mnist.py IMAGES LABELS`.

Prints the accuracy on reversed colours, first without the penalty and then with it.
The source domains are the second paper's C1: colour misleads in 10% and 50% of images.
"""

import gzip
import sys

import torch
from torch import nn

from gradframe_nb import robust


def read(path, header):
    with (gzip.open if path.endswith(".gz") else open)(path, "rb") as file:
        return torch.frombuffer(bytearray(file.read()), dtype=torch.uint8)[header:]


torch.manual_seed(int(sys.argv[3]) if sys.argv[3:] else 0)
images = nn.functional.avg_pool2d(read(sys.argv[1], 16).view(-1, 1, 28, 28) / 255, 2)
domain = torch.arange(10_000) % 5 // 2  # 4,000 images, 4,000, and 2,000 to test on
y = (read(sys.argv[2], 8) < 5) ^ (torch.rand(10_000) < 0.25)
red = y ^ (torch.rand(10_000) < torch.tensor([0.1, 0.5, 0.9])[domain])
x = (images * torch.stack([red, ~red], 1)[..., None, None]).flatten(1)
test, source = x[domain == 2], x[domain < 2]
test_y, y, domain = y[domain == 2], y[domain < 2].float(), domain[domain < 2]

model = nn.Sequential(
    nn.Linear(392, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1)
)
for strength, rate, steps in [(0, 3e-3, 100), (1e4, 5e-4, 80)]:
    optimizer = torch.optim.Adam(model.parameters(), lr=rate, weight_decay=2e-3)
    for _ in range(steps):
        logits = model(source)[:, 0]
        risk = nn.functional.binary_cross_entropy_with_logits(logits, y)
        optimizer.zero_grad()
        (risk + strength * robust.irm_penalty(logits, y, domain)).backward()
        optimizer.step()
    print(((model(test)[:, 0] > 0) == test_y).float().mean().item())
