import numpy as np
import pytest

from audiolect.detect.descent import orthogonalised
from audiolect.detect.inputs import Inputs, smoothed
from audiolect.detect.network import Network


@pytest.fixture
def network(rng):
    network = Network.random(8, 32, 3, rng)
    network.layers[-1].weights[:] *= 10
    for layer in network.layers:
        layer.bias[:] = rng.normal(0, 0.1, len(layer.bias))
    return network


def test_outputs_and_gradients_are_pytorchs(network, rng):
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    inputs, targets, weights = (rng.random(shape, np.float32) for shape in ((77, 20, 8), (77, 3), (77, 3)))
    parameters = [torch.tensor(each, dtype=torch.float64, requires_grad=True) for each in network.parameters]
    values = torch.tensor(inputs, dtype=torch.float64).reshape(-1, 8).T
    for layer, taps, bias in zip(network.layers, parameters[::2], parameters[1::2], strict=True):
        reach = layer.taps.max()
        dense = torch.zeros(2 * reach + 1, *taps.shape[1:], dtype=torch.float64)
        dense = dense.index_add(0, torch.tensor(layer.taps + reach), taps)
        blurred = functional.avg_pool1d(values, 2 * layer.blur + 1, 1, layer.blur)
        sums = functional.conv1d(blurred, dense.permute(2, 1, 0), bias, padding=int(reach))
        if layer.pool:
            sums = functional.max_pool1d(sums.relu(), layer.pool)
        values = sums + values if layer.residual else sums
    logits = values.T[:, :3]
    expected = torch.tensor(targets, dtype=torch.float64), torch.tensor(weights)
    functional.binary_cross_entropy_with_logits(logits, *expected, reduction="sum").backward()

    np.testing.assert_allclose(network.probabilities(inputs), logits.sigmoid().detach(), atol=1e-5)
    for ours, theirs in zip(network.gradients(inputs, targets, weights), parameters, strict=True):
        np.testing.assert_allclose(ours, theirs.grad, atol=1e-4 * theirs.grad.abs().max().item())


def test_an_output_depends_on_nothing_beyond_the_reach(network, rng):
    inputs = rng.standard_normal((300, 20, 8), np.float32)
    before = network.probabilities(inputs)
    inputs[150] += 50
    changed = np.flatnonzero((abs(network.probabilities(inputs) - before) > 1e-6).any(axis=1))
    assert network.reach - 10 <= abs(changed - 150).max() <= network.reach


@pytest.mark.parametrize("shape", [(96, 32), (16, 64)])
def test_an_update_is_near_the_closest_orthogonal_matrix(shape, rng):
    matrix = rng.standard_normal(shape, np.float32)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    rotated = left.T @ orthogonalised(matrix) @ right.T
    np.testing.assert_allclose(rotated, np.diag(rotated.diagonal()), atol=1e-4)
    assert abs(rotated.diagonal() - 1).max() < 0.35


@pytest.mark.parametrize("reach", [0, 3, 40])
def test_smoothing_is_the_mean_of_the_rows_within_reach(reach, rng):
    values = rng.random((25, 4), np.float32)
    expected = [values[max(0, row - reach) : row + reach + 1].mean(axis=0) for row in range(25)]
    np.testing.assert_allclose(smoothed(values, reach), expected, rtol=1e-5)


def test_the_inputs_do_not_depend_on_the_volume(rng):
    inputs, energies = Inputs(4, 2), rng.normal(18, 2, (501, 41)).astype(np.float32)
    loud, quiet = (inputs.of(inputs.spectra(each)) for each in (energies, energies - 9))
    assert loud.shape == (126, 20, 8)
    np.testing.assert_allclose(loud, quiet, atol=1e-3)


def test_steps_follow_the_briefest_events():
    assert [Inputs.for_events(frames).step for frames in (1, 5, 20, 30, 6000)] == [1, 1, 2, 4, 8]
