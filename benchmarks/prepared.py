"""A new network and its batches, as `fit` would make them, for the benchmarks of single steps."""

from maskestra.training.assembly import assemble
from maskestra.training.config import Config, DataConfig, ModelConfig
from maskestra.training.datamodule import DialogueData


def network_and_batches(source, encoder, heads):
    config = Config(model=ModelConfig(encoder, heads), data=DataConfig(source))
    network, split, _ = assemble(config)
    return network, DialogueData(split, network, config.data, seed=0).mixes["train"]
