//! What each target supports. Nothing else in the rewriter compares versions.
//!
//! `docs/command.md` says where the entries come from.

use std::fmt::Write;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::spelling::describe_platforms;
use super::{Support, Version};

/// The one release of TensorRT-RTX that was run.
const RTX_RUN: Version = (1, 7);

/// In TensorRT from this release, which is older than all of TensorRT-RTX.
const fn since(major: u8, minor: u8) -> Support {
    Support { trt: Some((major, minor)), rtx: Some((1, 0)) }
}

/// In TensorRT from this release, and seen in TensorRT-RTX.
const fn recent(major: u8, minor: u8) -> Support {
    Support { trt: Some((major, minor)), rtx: Some(RTX_RUN) }
}

const fn trt_only(major: u8, minor: u8) -> Support {
    Support { trt: Some((major, minor)), rtx: None }
}

const RTX_ONLY: Support = Support { trt: None, rtx: Some(RTX_RUN) };

macro_rules! features {
    ($($name:ident: $support:expr, $doc:literal;)*) => {
        /// Something other than an operator that only some targets can do.
        #[derive(Clone, Copy, Debug)]
        pub enum Feature {
            $(#[doc = $doc] $name),*
        }

        const FEATURES: &[(Support, &str)] = &[$(($support, $doc)),*];
    };
}

features! {
    Plugins: trt_only(7, 1), "Looks for a plugin when it does not know an operator";
    DynamicPluginsFlag: trt_only(8, 6), "trtexec has `--dynamicPlugins`";
    PluginV3: trt_only(10, 0), "Takes `IPluginV3` plugins";
    DynamicV3Plugins: trt_only(10, 4), "trtexec's `--dynamicPlugins` suits `IPluginV3` plugins, also those that an engine carries";
    OurLibrary: trt_only(10, 0), "Loads `libtrtmend_plugins.so`";
    Functions: since(9, 0), "Imports model-local functions";
    PluginBeforeFunction: trt_only(10, 7), "Prefers a registered plugin to a function of its name";
    Opset13: since(7, 2), "Takes `axes` and `split` as inputs, and opset 13's Softmax";
    ReverseToStart: since(7, 2), "Slices backwards through an axis's first element";
    AllowZero: since(8, 4), "Takes a Reshape of opset 14, with or without `allowzero`";
    ComputedSliceAxes: since(10, 3), "Takes Slice axes that are not stored constants";
    FoldedSqueezeAxes: since(10, 7), "Takes Squeeze and Unsqueeze axes that the graph computes from constants";
    ComputedPadAxes: since(10, 4), "Takes Pad axes that are not stored constants";
    ComputedCumSumAxis: since(10, 8), "Takes a CumSum axis that is not a stored constant";
    ScatterElementsReduction: trt_only(10, 0), "Takes ScatterElements with a reduction";
    Int64: since(9, 0), "Computes with int64; earlier releases narrow it to int32";
    Int8Arithmetic: RTX_ONLY, "Adds, multiplies and compares int8 as plain integers";
    Quantization: since(8, 0), "Runs the layers between QuantizeLinear and DequantizeLinear in int8";
    DataDependentShapes: since(8, 5), "Lets a length depend on a tensor's values";
    BranchLengths: recent(10, 11), "Takes an If whose branches give different lengths";
    SelectionInBranch: trt_only(8, 5), "Takes a length that depends on the data inside an If";
    ComputedTopK: since(8, 6), "Takes a K for TopK that is not a stored constant";
    ResizeModes: since(8, 0), "Takes Resize's half-pixel coordinates and rounding modes";
    CubicResize: since(8, 5), "Takes cubic Resize";
    PadAnyAxis: since(8, 2), "Pads any axis, with any value, and by `edge` and `reflect`";
    WrapPad: since(10, 0), "Pads by `wrap`";
    FloatRange: since(8, 4), "Takes Range on float32";
    MovedBools: since(8, 2), "Takes Expand, Slice and Tile of bools";
    UnequalVolumePads: since(8, 4), "Takes a 3-D ConvTranspose whose pads differ between the ends";
    PickedBools: since(8, 5), "Takes Gather and Where of bools";
    IntegerRanking: since(8, 6), "Takes ArgMax, ArgMin and TopK of integers";
    OmittedZeroPoint: since(9, 0), "Takes DequantizeLinear without a zero point";
    EinsumEllipsis: since(9, 0), "Takes Einsum with an ellipsis, or more than two inputs";
    Bfloat16: since(9, 0), "Has bfloat16";
    Opset18Forms: since(10, 0), "Reads Shape's `start` and `end`, uneven Split, Pad's and Resize's `axes`, empty reductions and LpPool's `ceil_mode`";
    NativeInstanceNorm: since(10, 0), "Runs InstanceNormalization without a plugin, by default";
    NegativePads: since(10, 4), "Takes Pad with negative pads";
    ImpliedKernelShape: since(10, 4), "Finds the shape of a 2-D or 3-D Conv's computed kernel";
    IntegerExponent: since(10, 8), "Takes Pow with an integer exponent";
    ScatterReductionNone: recent(10, 9), "Takes ScatterND with a `reduction` of `none`";
    GroupNorm21: recent(10, 9), "Takes GroupNormalization with a scale for each channel";
    RandomLikeConstant: recent(10, 11), "Draws random numbers in the shape of a stored constant";
    LargeTensors: recent(10, 11), "Takes tensors of 2^31 elements and more";
    IntegerBase: recent(10, 12), "Takes Pow with an integer base";
    EinsumDiagonal: recent(10, 12), "Takes Einsum with a diagonal, or with broadcasting";
    SizeFromAnyLayer: recent(10, 16), "Takes a size that follows from OneHot or a scatter";
    LayerPrecisions: since(8, 4), "Can be held to a precision for each layer";
    StrongTypes: since(10, 0), "Can compute in exactly the file's types, among them bfloat16";
    OnlyStrongTypes: since(11, 0), "Always computes in the file's types, and has no `--fp16`";
    FewerPlugins: since(11, 0), "Lacks NVIDIA's plugins `BatchedNMS_TRT` and `BatchedNMSDynamic_TRT`";
    OpenSqueeze: RTX_ONLY, "Takes Squeeze without axes on a dynamic shape";
    ImpliedLineKernelShape: RTX_ONLY, "Finds the shape of a 1-D Conv's computed kernel";
    OmittedSliceAxes: RTX_ONLY, "Takes Slice with steps, but no axes";
    MoreFloats: RTX_ONLY, "Takes STFT of 16-bit floats, and InstanceNormalization of bfloat16";
    LargePoolBatch: RTX_ONLY, "Builds AveragePool with a batch of 65,536 or more";
    ConvolutionOffset: trt_only(7, 0), "Builds a 1-D convolution to whose result one number is added";
    ResizeAfterControlFlow: trt_only(7, 0), "Resizes any dynamic length after a Loop or an If";
    DecidedIf: RTX_ONLY, "Builds only one branch of an If whose condition follows from shapes";
    VolumeGridSample: RTX_ONLY, "Builds GridSample on 5-D inputs";
}

impl From<Feature> for Support {
    fn from(feature: Feature) -> Self {
        FEATURES[feature as usize].0
    }
}

/// Every standard operator, and those of other domains that a parser knows as `domain::name`.
const OPERATORS: &[(Support, &str)] = &[
    (
        since(7, 0),
        "Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization \
         Cast Ceil Clip Concat Constant Conv ConvTranspose Cos Cosh DepthToSpace DequantizeLinear \
         Div Dropout Elu Equal Erf Exp Expand Flatten Floor GRU Gather Gemm GlobalAveragePool \
         GlobalLpPool GlobalMaxPool Greater HardSigmoid Identity ImageScaler InstanceNormalization \
         LRN LSTM LeakyRelu Less Log LogSoftmax Loop MatMul Max MaxPool Mean Min Mul Neg Not Or \
         PRelu Pad ParametricSoftplus Pow QuantizeLinear RNN RandomUniform RandomUniformLike Range \
         Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin \
         ReduceProd ReduceSum ReduceSumSquare Relu Reshape Resize ScaledTanh Scan Selu Shape \
         Sigmoid Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth Split Sqrt Squeeze Sub \
         Sum Tan Tanh ThresholdedRelu TopK Transpose Unsqueeze Upsample Where",
    ),
    (
        since(7, 2),
        "Celu CumSum EyeLike GatherElements GreaterOrEqual LessOrEqual LpNormalization LpPool \
         ReverseSequence",
    ),
    // TensorRT 7 imports Tile and ConstantOfShape as Slice layers that grow, and then rejects those.
    (since(8, 0), "ConstantOfShape If Tile"),
    (since(8, 2), "Einsum GatherND IsNaN Round Scatter ScatterElements ScatterND Sign"),
    (since(8, 4), "HardSwish Shrink Xor"),
    (
        since(8, 5),
        "GridSample MeanVarianceNormalization Mod OneHot RandomNormal RandomNormalLike Trilu",
    ),
    (trt_only(8, 5), "NonMaxSuppression NonZero RoiAlign"),
    (since(8, 6), "GroupNormalization IsInf LayerNormalization"),
    (since(9, 1), "CastLike"),
    (since(9, 2), "Hardmax"),
    (since(10, 0), "Gelu Mish com.microsoft::Gelu"),
    (trt_only(10, 1), "DeformConv"),
    (since(10, 4), "BlackmanWindow HammingWindow HannWindow"),
    (since(10, 5), "STFT"),
    (recent(10, 14), "Attention"),
    (recent(10, 15), "RMSNormalization RotaryEmbedding TensorScatter"),
    (RTX_ONLY, "Swish com.microsoft::MultiHeadAttention"),
    (
        Support::NEVER,
        "AffineGrid Bernoulli BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor \
         CausalConvWithState CenterCropPad Col2Im Compress ConcatFromSequence ConvInteger CumProd \
         DFT DequantizePacked Det DynamicQuantizeLinear Expm1 GeGLU GroupedMatMul ImageDecoder \
         LinearAttention Log1p LogCumSumExp MatMulInteger MaxRoiPool MaxUnpool MelWeightMatrix \
         Multinomial NegativeLogLikelihoodLoss Optional OptionalGetElement OptionalHasElement Pack \
         QLinearConv QLinearMatMul RegexFullMatch SequenceAt SequenceConstruct SequenceEmpty \
         SequenceErase SequenceInsert SequenceLength SequenceMap SoftmaxCrossEntropyLoss \
         SplitToSequence StringConcat StringNormalizer StringSplit SwiGLU TfIdfVectorizer Unique \
         Unpack",
    ),
];

/// Which targets import an operator; `None` if the table does not know it.
pub fn support_of(domain: &str, op: &str) -> Option<Support> {
    static BY_NAME: LazyLock<FxHashMap<&str, Support>> = LazyLock::new(|| {
        let row = |&(support, names): &(_, &'static str)| {
            names.split(' ').map(move |name| (name, support))
        };
        OPERATORS.iter().flat_map(row).collect()
    });
    if domain.is_empty() { BY_NAME.get(op) } else { BY_NAME.get(&*format!("{domain}::{op}")) }
        .copied()
}

pub fn is_standard_operator(op: &str) -> bool {
    support_of("", op).is_some()
}

/// The table of targets as Markdown.
pub fn describe_table() -> String {
    let cell =
        |version: Option<Version>| version.map_or("no".to_owned(), |(a, b)| format!("{a}.{b}"));
    let mut text =
        "# Targets\n\nThe first release that has each feature and operator.\n".to_owned();
    for (heading, rows) in [("Feature", FEATURES), ("Operators", OPERATORS)] {
        let _ = writeln!(text, "\n| TensorRT | RTX | {heading} |\n|---|---|---|");
        for (support, what) in rows {
            let _ = writeln!(text, "| {} | {} | {what} |", cell(support.trt), cell(support.rtx));
        }
    }
    text + "\n## Platforms\n\n`--target` also takes these names.\n\n" + &describe_platforms()
}
