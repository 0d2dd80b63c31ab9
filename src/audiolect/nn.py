"""A PyTorch layer that adapts the user's own network to latent domains. It needs the extra `neural`."""

from typing import TYPE_CHECKING

from audiolect.core.errors import import_extra, require

if TYPE_CHECKING:
    import torch
else:
    torch = import_extra("torch", "neural")


class DomainBias(torch.nn.Module):
    """Adds a learned bias for each domain to a layer's output: W_d · d in Doulaty, Saz, Ng and Hain (2016).

    After a linear layer, this equals giving that layer the code as further inputs. The biases start at zero,
    so a trained network is unchanged until it is trained further.

    Parameters
    ----------
    n_domains : The length of a posterior.
    width : The layer's outputs.
    dim : Their axis: -1 after `Linear`, and 1 after a convolution.
    """

    def __init__(self, n_domains: int, width: int, *, dim: int = -1) -> None:
        super().__init__()
        self.dim = dim
        self.weight = torch.nn.Parameter(torch.zeros(n_domains, width))

    def forward(self, outputs: torch.Tensor, codes: torch.Tensor) -> torch.Tensor:
        """`codes` are (batch,) whole numbers or (batch, n_domains) posteriors, and hold for every frame."""
        soft = codes.is_floating_point()
        wanted = (outputs.shape[0], self.weight.shape[0]) if soft else (outputs.shape[0],)
        require(codes.shape == wanted, f"these codes must have the shape {wanted}, not {tuple(codes.shape)}")
        if soft:
            bias = codes.to(self.weight.dtype) @ self.weight
        else:
            bias = torch.nn.functional.embedding(codes.long(), self.weight)
        shape = [1] * outputs.ndim
        shape[0], shape[self.dim] = bias.shape
        return outputs + bias.reshape(shape).to(outputs.dtype)

    def extra_repr(self) -> str:
        return f"n_domains={self.weight.shape[0]}, width={self.weight.shape[1]}, dim={self.dim}"
