"""The policy as it is trained, ours or the user's own, with its critic, and the device that runs them."""

import re
from typing import TypeAlias

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor, nn

from callbreak_env.arrays import Array
from callbreak_env.bots.base import is_set
from callbreak_env.bots.neural import NeuralBot, RatingBot
from callbreak_env.cards import OPTIONS
from callbreak_env.game.memory import Seats
from callbreak_env.game.views import Views
from callbreak_env.networks.bot import TorchBot, named_inputs, run
from callbreak_env.networks.modules import mask_logits
from callbreak_env.networks.pretrained import Batch, Judgement, PolicyNetwork
from callbreak_env.observations import OPTION_SIZE, POSITION_SIZE
from callbreak_env.policy.calls import OUTCOMES, call_prices
from callbreak_env.policy.encoders import LATEST
from callbreak_env.policy.network import Architecture
from callbreak_env.policy.policy import Policy
from callbreak_env.policy.proofs import sound_options
from callbreak_training.config import Config
from callbreak_training.own_network import OwnNetwork, seeded
from callbreak_training.run import NEW_READER, Weights
from callbreak_training.simulation.critic import ALL_HANDS
from callbreak_training.simulation.quantised import QuantisedNetwork


def _processor_has(*features: str) -> bool:
    try:
        return any(map(get_host_cpu_features().get, features))
    except RuntimeError:  # LLVM cannot list the features of every processor
        return False


def require_gpus() -> None:
    """Name the cause if PyTorch cannot use every GPU that it is shown."""
    cuda, fix = torch.version.cuda, "use the device 'cpu', or install"
    if not torch.cuda.is_available():
        if not cuda:
            raise ValueError(f"PyTorch finds no GPU here: {fix} a CUDA build of torch")
        raise ValueError(
            f"PyTorch finds no GPU with an NVIDIA driver for its CUDA {cuda}. If nvidia-smi shows an older "
            f"CUDA, the driver is too old: update it, {fix} a torch that is built for that CUDA"
        )
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    for gpu in range(torch.cuda.device_count() if builds else 0):
        card = torch.cuda.get_device_capability(gpu)
        if not any(  # machine code runs within its major version, and PTX on any later card
            (int(major), int(minor)) <= card and (kind == "compute" or int(major) == card[0])
            for kind, major, minor in builds
        ):
            raise ValueError(
                f"torch {torch.__version__} has no code for the {torch.cuda.get_device_name(gpu)}, of "
                f"compute capability {card[0]}.{card[1]}: hide it with CUDA_VISIBLE_DEVICES, {fix} another"
            )


class Device:
    """Moves arrays to the device, in bfloat16 where the hardware has it: elsewhere that is slower."""

    def __init__(self, name: str) -> None:
        self.name = name
        if name == "cuda":
            halves = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            halves = _processor_has("avx512bf16", "amx-tile")
        self.dtype = torch.bfloat16 if halves else torch.float32

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.name, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    def keeping_casts(self) -> torch.autocast:
        """Casts nothing itself. Inside it, each weight is cast once, and not by every `autocast`."""
        return torch.autocast(self.name, enabled=False)

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.name)

    def inputs(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.name).to(self.dtype)


def padded(rows: Tensor, multiple: int, value: int = 0) -> Tensor:
    """`rows`, filled out to a multiple: bfloat16 products compile a kernel for every new shape."""
    return torch.nn.functional.pad(rows, (0, 0, 0, -len(rows) % multiple), value=value)


def log_softmax(logits: Tensor) -> Tensor:
    """Along each row. Rows this short do not fill a vector register, so work down the columns instead."""
    return logits.T.contiguous().log_softmax(0).T


def new_critic(width: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(ALL_HANDS, width),
        nn.ReLU(True),
        nn.Linear(width, width),
        nn.ReLU(True),
        nn.Linear(width, 4),
    )


class Model(PolicyNetwork):
    """Our own network, with first weights that learn quickly."""

    reads: tuple[str, ...] = ()  # keys of history

    def __init__(self, config: Config) -> None:
        super().__init__(architecture_of(config), LATEST, config.last_call_weight)
        self.critic = new_critic(config.critic)
        with torch.no_grad():
            for layer in (self.stem, self.move, self.mix):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            for name, array in NEW_READER.items():
                self.get_parameter(name).copy_(torch.tensor(array))
            self.stem.weight[:, POSITION_SIZE:] = 0
            self.heads.weight[: OUTCOMES + OPTIONS] = 0
            self.heads.bias[: OUTCOMES + OPTIONS] = 0
            self.logit.weight *= 0.1

    def encode(self, views: Views, device: Device) -> Batch:
        positions, actions, moves, slots, sound = LATEST.encode(views)
        callers = np.flatnonzero(views.calling)
        return Batch(
            positions=device.inputs(positions),
            actions=device.tensor(actions),
            moves=device.inputs(moves),
            slots=device.tensor(slots),
            sound=device.tensor(sound),
            callers=device.tensor(callers),
            prices=device.tensor(call_prices(np, positions[callers], self.last_call_weight)),
        )

    def judge(self, batch: Batch, steady: bool = True) -> Judgement:
        filled_out = batch._replace(positions=padded(batch.positions, 32), moves=padded(batch.moves, 128))
        return super().judge(filled_out, steady)


class OwnModel(nn.Module):
    """The user's network in place of our policy. It stays in evaluation mode, even as it learns."""

    def __init__(self, network: nn.Module, critic: int) -> None:
        super().__init__()
        self.network, self.critic = network, new_critic(critic)
        self.reads, self.guarded = named_inputs(network), is_set(network, "guarded")

    def encode(self, views: Views, device: Device) -> Batch:
        view, actions = views.observe_options(history=bool(self.reads))
        slots, callers = np.flatnonzero(actions >= 0), np.flatnonzero(views.calling)
        return Batch(
            positions=device.tensor(view["position"]),
            actions=device.tensor(actions),
            moves=device.inputs(view["options"].reshape(-1, OPTION_SIZE)[slots]),
            slots=device.tensor(slots),
            sound=device.tensor(sound_options(views, actions) if self.guarded else actions >= 0),
            callers=device.tensor(callers),
            prices=torch.empty(len(callers), 0, device=device.name),
            history={key: device.tensor(view[key]) for key in self.reads},
        )

    def judge(self, batch: Batch) -> Judgement:
        count, device = len(batch.actions), batch.slots.device
        options = torch.zeros(count * OPTIONS, OPTION_SIZE, device=device)
        options[batch.slots] = batch.moves[: len(batch.slots)].float()
        rows = torch.arange(count + -count % 32, device=device) % count  # filled out with real positions
        view = {"position": batch.positions, "options": options.view(count, OPTIONS, -1)}
        view |= {key: batch.history[key] for key in self.reads}
        logits = run(self.network, {key: part[rows] for key, part in view.items()})
        return Judgement(mask_logits(logits[:count].float(), batch.sound))


AnyModel: TypeAlias = Model | OwnModel


def architecture_of(config: Config) -> Architecture:
    return Architecture(config.width, config.depth, config.scorer)


def model_of(config: Config, weights: Weights | None = None) -> AnyModel:
    """What `weights` lacks is drawn from the run's seed."""
    own = config.model
    with seeded(config.seed):
        model = OwnModel(own.build(), config.critic) if isinstance(own, OwnNetwork) else Model(config)
    load_weights(model, weights or {})
    return model


def weights_of(model: AnyModel) -> Weights:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in model.named_parameters()}


def load_weights(model: AnyModel, weights: Weights) -> None:
    model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()}, strict=False)


def first_weights(config: Config) -> Weights:
    return weights_of(model_of(config))


def _policy_of(config: Config, weights: Weights) -> Policy:
    return Policy(architecture_of(config), weights, last_call_weight=config.last_call_weight)


def bot_of(config: Config, weights: Weights) -> RatingBot:
    if isinstance(config.model, OwnNetwork):
        return TorchBot(config.model.build(weights), observation="options")
    return NeuralBot(_policy_of(config, weights))


class _ModelBot(RatingBot):
    history = True

    def __init__(self, model: AnyModel, device: Device) -> None:
        self._model, self._device = model, device

    def rate(self, views: Views, seats: Seats | None = None) -> tuple[Array, Array]:
        with torch.no_grad(), self._device.autocast():
            batch = self._model.encode(views, self._device)
            return batch.actions.cpu().numpy(), self._model.judge(batch).logits.cpu().numpy()


def quick_bot(config: Config, device: Device, weights: Weights) -> RatingBot:
    """The weights as a worker seats them, in the quickest arithmetic that the hardware has. Bytes are slower
    in the small batches of PPO, and without VNNI, where torch multiplies them in a plain loop."""
    if config.device != "cpu" or config.model:
        return _ModelBot(model_of(config, weights).to(config.device), device)
    policy = _policy_of(config, weights)
    if config.method == "playouts" and _processor_has("avx512vnni"):
        policy.layers = QuantisedNetwork(policy.layers)
    return NeuralBot(policy)
