"""A small convolutional network on the raw signal, as a baseline. It needs the ``deep`` extra."""

from functools import cache
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import BaseEstimator, ClassifierMixin

from vibrolab._arrays import Array, Floats, as_signal, safe_divide
from vibrolab._extras import require_extra

NAME = "raw signal + CNN"
NOT_RUN = "not run: it needs the deep extra"
_WINDOW_LENGTH = 2048  # samples: five revolutions of CWRU's shaft, with many fault impacts
_BATCH_SIZE = 32  # windows
_LEARNING_RATE = 0.01  # initial; the training loss falls quickly and steadily with it
# Each convolution's kernel length, input channels, output channels and stride.
_CONVOLUTIONS = ((64, 1, 16, 16), (5, 16, 16, 2), (5, 16, 32, 2))

type Layers = list[tuple[Any, Any]]  # each layer's weights and biases


def is_installed() -> bool:
    """Whether the ``deep`` extra (JAX and Optax) is installed."""
    return all(find_spec(module) for module in ("jax", "optax"))


def _initialize_layers(n_classes: int, rng: np.random.Generator) -> Layers:
    """Parameters uniform within 1 / sqrt(fan-in). JAX's generator would take seconds to compile."""
    shapes: list[tuple[int, ...]] = [convolution[:3] for convolution in _CONVOLUTIONS]
    shapes.append((shapes[-1][-1], n_classes))
    layers = []
    for shape in shapes:
        bound = 1 / np.sqrt(np.prod(shape[:-1]))
        weights = rng.uniform(-bound, bound, shape).astype(np.float32)
        biases = rng.uniform(-bound, bound, shape[-1]).astype(np.float32)
        layers.append((weights, biases))
    return layers


def _compute_logits(layers: Layers, windows: Floats) -> Any:
    """Three convolutions with ReLU, global average pooling over time, and a linear layer."""
    from jax import lax, nn

    axes = "NWC", "WIO", "NWC"  # window, time, channel
    maps: Any = windows[..., None]
    for (weights, biases), (*_, stride) in zip(layers[:-1], _CONVOLUTIONS, strict=True):
        maps = lax.conv_general_dilated(maps, weights, [stride], "VALID", dimension_numbers=axes)
        maps = nn.relu(maps + biases)
    weights, biases = layers[-1]
    return maps.mean(axis=1) @ weights + biases


@cache
def _compile_training(n_steps: int) -> tuple[Any, Any]:
    """Adam's initializer, and one step of it on the cross-entropy."""
    import jax
    import optax

    adam = optax.adam(optax.cosine_decay_schedule(_LEARNING_RATE, n_steps))

    def compute_loss(layers: Layers, windows: Floats, classes: Array) -> Any:
        logits = _compute_logits(layers, windows)
        return optax.softmax_cross_entropy_with_integer_labels(logits, classes).mean()

    def take_step(layers: Layers, state: Any, windows: Floats, classes: Array) -> tuple[Any, Any]:
        gradients = jax.grad(compute_loss)(layers, windows, classes)
        updates, state = adam.update(gradients, state)
        return optax.apply_updates(layers, updates), state

    return jax.jit(adam.init), jax.jit(take_step)


def _make_windows(X: Floats) -> Floats:
    """A view of every sliding window, after standardizing each signal."""
    signals = as_signal(X, "X")
    centred = signals - signals.mean(axis=1, keepdims=True)
    scaled = safe_divide(centred, centred.std(axis=1, keepdims=True)).astype(np.float32)
    return sliding_window_view(scaled, min(_WINDOW_LENGTH, scaled.shape[1]), axis=1)


class CNN(ClassifierMixin, BaseEstimator):
    """Three convolutional layers, trained on windows that are sampled at random from the signals.

    A signal's class is the one with the highest logit, summed over its windows.

    Parameters
    ----------
    n_steps : int
        The number of optimizer steps.
    random_state : int
        Seeds the initial weights and the sampling of windows.

    Examples
    --------
    >>> tones = np.sin(np.outer([0.3, 1.0], np.arange(512)))
    >>> CNN(50).fit(tones, ["low", "high"]).predict(5 * tones).tolist()
    ['low', 'high']
    """

    def __init__(self, n_steps: int = 300, random_state: int = 0) -> None:
        self.n_steps = n_steps
        self.random_state = random_state

    def fit(self, X: Floats, y: Array) -> Self:
        """Train on signals of shape ``(n_signals, n_samples)``."""
        require_extra("jax", "deep")
        require_extra("optax", "deep")
        self.classes_, classes = np.unique(y, return_inverse=True)
        windows = _make_windows(X)
        rng = np.random.default_rng(self.random_state)
        layers = _initialize_layers(len(self.classes_), rng)
        initialize_state, take_step = _compile_training(self.n_steps)
        state = initialize_state(layers)
        for _ in range(self.n_steps):
            rows = rng.integers(windows.shape[0], size=_BATCH_SIZE)
            starts = rng.integers(windows.shape[1], size=_BATCH_SIZE)
            layers, state = take_step(layers, state, windows[rows, starts], classes[rows])
        self.layers_ = layers
        return self

    def predict(self, X: Floats) -> Array:
        """Predict each signal's class."""
        import jax

        windows = _make_windows(X)[:, ::_WINDOW_LENGTH]
        n_signals, n_windows, length = windows.shape
        rows = windows.reshape(-1, length)
        # JAX compiles once for each input shape, so the last batch is padded to the full size.
        padded = np.pad(rows, [(0, -len(rows) % _BATCH_SIZE), (0, 0)])
        batches = padded.reshape(-1, _BATCH_SIZE, length)
        compute_logits = jax.jit(_compute_logits)
        logits = np.concatenate([compute_logits(self.layers_, batch) for batch in batches])
        summed_logits = logits[: len(rows)].reshape(n_signals, n_windows, -1).sum(axis=1)
        return self.classes_[summed_logits.argmax(axis=1)]
