"""Text encoders, and decoders that take and return their key-value cache."""

import torch

from network import Input, indices, network, normal, padding_mask

TEXT = {"tokens": indices("B", "L", below=30), "mask": padding_mask("B", "L")}
SIZES = {"B": (1, 2, 4), "L": (3, 7, 20)}
SMALL = {
    "vocab_size": 30,
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
    "initializer_range": 0.2,
    "pad_token_id": 0,
}


def encoder(kind, **settings):
    from transformers import AutoConfig, AutoModel

    model = AutoModel.from_config(AutoConfig.for_model(kind, **SMALL | settings))
    return model, lambda model, tokens, mask: model(tokens, attention_mask=mask)[0]


@network("transformers", TEXT, **SIZES)
def roberta():
    return encoder("roberta")


@network("transformers", TEXT, **SIZES)
def deberta():
    return encoder(
        "deberta-v2", relative_attention=True, position_buckets=8, pos_att_type=["p2c", "c2p"]
    )


@network("transformers", TEXT, **SIZES)
def modernbert():
    return encoder("modernbert", num_hidden_layers=2, local_attention=4)


def with_cache(heads):
    """The mask covers the cached tokens and the new ones."""
    return {
        "tokens": indices("B", "L", below=30),
        "mask": Input(("B", "total"), lambda _random, shape, _: torch.ones(shape).long()),
        "keys": normal("B", heads, "past", 8),
        "values": normal("B", heads, "past", 8),
    }


CACHE_SIZES = {"B": (1, 2, 4), "L": (1, 3, 6), "past": (1, 5, 20), "total": (2, 8, 26)}


def decoder(kind, **settings):
    from transformers import AutoConfig, AutoModelForCausalLM, DynamicCache

    def call(model, tokens, mask, keys, values):
        cache = DynamicCache()
        cache.update(keys, values, 0)
        logits = model(tokens, attention_mask=mask, past_key_values=cache).logits
        return logits, cache.layers[0].keys, cache.layers[0].values

    return AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, **SMALL | settings)), call


@network("transformers", with_cache(2), **CACHE_SIZES)
def gpt2():
    return decoder("gpt2", n_positions=32)


@network("transformers", with_cache(1), **CACHE_SIZES)
def llama():
    return decoder("llama", num_key_value_heads=1)


@network("transformers", with_cache(1), **CACHE_SIZES)
def gemma2():
    return decoder("gemma2", num_key_value_heads=1, head_dim=8, sliding_window=4)


@network("transformers", with_cache(2), **CACHE_SIZES)
def bloom():
    return decoder("bloom")


@network("transformers", with_cache(1), **CACHE_SIZES)
def mixtral():
    experts = {"num_local_experts": 3, "experts_implementation": "batched_mm"}
    return decoder("mixtral", num_key_value_heads=1, **experts)


@network("transformers", {**TEXT, "answer": indices("B", "M", below=30)}, M=(2, 4, 9), **SIZES)
def t5():
    from transformers import T5Config, T5ForConditionalGeneration

    def call(model, tokens, mask, answer):
        return model(tokens, mask, decoder_input_ids=answer, use_cache=False).logits

    config = T5Config(vocab_size=30, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2)
    return T5ForConditionalGeneration(config), call


@network("transformers", {"tokens": indices("B", "L", below=30)}, B=(1, 2, 4), L=(3, 6, 12))
def convbert():
    from transformers import ConvBertConfig, ConvBertModel

    sizes = {"hidden_size": 16, "embedding_size": 16, "intermediate_size": 16}
    config = ConvBertConfig(vocab_size=30, num_hidden_layers=1, num_attention_heads=4, **sizes)
    return ConvBertModel(config), lambda model, tokens: model(tokens)[0]
