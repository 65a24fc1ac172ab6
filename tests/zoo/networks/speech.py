"""Speech recognition, synthesis and codecs."""

import numpy as np
import onnx

from network import (
    DYNAMO,
    PUBLISHED,
    TORCHSCRIPT,
    Input,
    Published,
    indices,
    lively,
    network,
    normal,
)

WAVE = {"wave": normal("B", "T")}
WAVE_SIZES = {"B": (1, 2, 3), "T": (400, 640, 1001)}
TEXT = {"tokens": indices(1, "L", below=30)}
WAV2VEC = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
    "conv_dim": (8, 8),
    "conv_stride": (5, 2),
    "conv_kernel": (10, 3),
    "num_conv_pos_embeddings": 8,
    "num_conv_pos_embedding_groups": 2,
    "initializer_range": 0.2,
}


def first_output(model, *inputs):
    return model(*inputs)[0]


@network("transformers", TEXT, [TORCHSCRIPT], L=(3, 9, 20))
def vits():
    from transformers import VitsConfig, VitsModel

    config = VitsConfig(
        hidden_size=16,
        num_hidden_layers=1,
        ffn_dim=16,
        flow_size=8,
        spectrogram_bins=8,
        upsample_initial_channel=16,
        upsample_rates=[4, 2],
        upsample_kernel_sizes=[8, 4],
        resblock_kernel_sizes=[3],
        resblock_dilation_sizes=[[1, 3]],
        depth_separable_num_layers=1,
        duration_predictor_num_flows=2,
        prior_encoder_num_flows=1,
        prior_encoder_num_wavenet_layers=1,
        posterior_encoder_num_wavenet_layers=1,
        initializer_range=0.2,
        noise_scale=0.0,
        noise_scale_duration=0.0,
    )
    return VitsModel(config), first_output


@network("transformers", {"wave": normal(1, 1, "T")}, [TORCHSCRIPT], T=(64, 160, 403))
def encodec():
    from transformers import EncodecConfig, EncodecModel

    def call(model, wave):
        codes = model.quantizer.encode(model.encoder(wave))
        return codes, model.decoder(model.quantizer.decode(codes))

    config = EncodecConfig(
        target_bandwidths=[60.0],
        hidden_size=8,
        num_filters=4,
        upsampling_ratios=[4, 2],
        codebook_size=16,
    )
    model = EncodecModel(config)
    for layer in model.quantizer.layers:
        layer.codebook.embed.normal_(std=0.1)
    return model, call


@network("transformers", WAVE, **WAVE_SIZES)
def wav2vec2():
    from transformers import Wav2Vec2Config, Wav2Vec2ForCTC

    return Wav2Vec2ForCTC(Wav2Vec2Config(**WAV2VEC)), first_output


@network("transformers", WAVE, **WAVE_SIZES)
def wavlm():
    from transformers import WavLMConfig, WavLMModel

    return WavLMModel(WavLMConfig(**WAV2VEC)), first_output


@network("transformers", WAVE, [TORCHSCRIPT], **WAVE_SIZES)
def conformer():
    from transformers import Wav2Vec2ConformerConfig, Wav2Vec2ConformerModel

    config = Wav2Vec2ConformerConfig(max_source_positions=200, **WAV2VEC)
    return Wav2Vec2ConformerModel(config), first_output


@network(
    "transformers",
    {"mel": normal("B", 8, 40), "tokens": indices("B", "L", below=30)},
    [DYNAMO],
    B=(1, 2, 3),
    L=(2, 5, 9),
)
def whisper():
    from transformers import WhisperConfig, WhisperForConditionalGeneration

    config = WhisperConfig(
        vocab_size=30,
        num_mel_bins=8,
        d_model=16,
        encoder_layers=1,
        decoder_layers=1,
        encoder_attention_heads=2,
        decoder_attention_heads=2,
        encoder_ffn_dim=16,
        decoder_ffn_dim=16,
        max_source_positions=20,
        pad_token_id=0,
        init_std=0.2,
    )
    return (
        WhisperForConditionalGeneration(config),
        lambda model, mel, tokens: model(mel, decoder_input_ids=tokens, use_cache=False).logits,
    )


def constant(values, element):
    return Input((len(values),), lambda *_: np.array(values, element))


PIPER = {
    "input": indices(1, "L", below=100),
    "input_lengths": Input((1,), lambda _random, _shape, lengths: [lengths["L"]]),
    # The first and the last scale the noise.
    "scales": constant([0, 1, 0], np.float32),
}


@network("rhasspy/piper-voices", PIPER, [PUBLISHED], L=(3, 9, 20))
def piper():
    from huggingface_hub import hf_hub_download

    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    return Published(onnx.load(hf_hub_download("rhasspy/piper-voices", voice)))


KOKORO = {
    "input_ids": indices(1, "L", below=100),
    "style": Input((1, 256), lambda random, shape, _: random.normal(0, 0.1, shape).astype("f")),
    "speed": constant([1], np.float32),
}


BEFORE_THE_PHASE = [
    "/decoder/decoder/generator/STFT_output_0",
    "/decoder/decoder/decode.3/upsample/Resize_output_0",
]


@network("onnx-community/Kokoro-82M-v1.0-ONNX", KOKORO, [PUBLISHED], L=(3, 5, 8))
def kokoro():
    """Its waveform follows from an arctangent that jumps by pi if the last bit of a spectrum
    changes. So that spectrum, and the decoder's features, are what is compared."""
    from huggingface_hub import hf_hub_download

    path = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
    model = onnx.load(path)
    for name, rank in zip(BEFORE_THE_PHASE, (4, 3), strict=True):
        model.graph.output.append(
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None] * rank)
        )
    return Published(model, unsteady=["waveform"])


@network("transformers", TEXT, [TORCHSCRIPT], L=(3, 9, 20))
def fastspeech2():
    from transformers import FastSpeech2ConformerConfig, FastSpeech2ConformerModel

    sizes = {"encoder_linear_units": 16, "decoder_linear_units": 16, "num_mel_bins": 8}
    layers = {"encoder_layers": 1, "decoder_layers": 1, "speech_decoder_postnet_layers": 2}
    model = FastSpeech2ConformerModel(FastSpeech2ConformerConfig(hidden_size=16, **sizes, **layers))
    model.duration_predictor.linear.bias.data.fill_(1.5)
    return model, lambda model, tokens: model(tokens, return_dict=True).spectrogram


@network("transformers", {"wave": normal(1, 1, "T")}, T=(64, 160, 400))
def dac():
    from transformers import DacConfig, DacModel

    sizes = {"encoder_hidden_size": 4, "decoder_hidden_size": 16, "codebook_size": 16}
    model = DacModel(DacConfig(downsampling_ratios=[2, 4], n_codebooks=2, **sizes))
    return lively(model), lambda model, wave: model.decode(model.encode(wave)[1]).audio_values
