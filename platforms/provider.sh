#!/usr/bin/env bash
# Loads fixed models with the real TensorRT provider of onnxruntime-gpu, after tests/run.sh has made
# .venv. It needs no GPU, so it stops before an engine is built. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=$PWD/.venv/onnxruntime-gpu
.venv/bin/pip install --quiet --upgrade --no-deps --target "$folder" onnxruntime-gpu==1.32.0
needed=$(nm -D --undefined-only "$folder/onnxruntime/capi/libonnxruntime_providers_tensorrt.so")

# The provider lists plugins with TensorRT's registry alone, which the lean runtime has. The other
# libraries that it links need only exist.
stand_in() {
    grep -E "$2" <<<"$needed" | sed -E 's/ *U (\w+).*/void \1() {}/' |
        cc -shared -fPIC -xc - -Wl,--default-symver,-soname,"$1" -o "$folder/$1"
}
for library in libcublas.so.13 libcudart.so.13 libcudnn.so.9; do
    stand_in $library "@$library"
done
stand_in libnvonnxparser.so.10 ' create(NvOnnx|InferBuilder|InferRefitter)'
ln -sf ../tensorrt-lean/10/tensorrt_lean_libs/libnvinfer_lean.so.10 "$folder/libnvinfer.so.10"

LD_LIBRARY_PATH=$folder PYTHONPATH=$folder .venv/bin/pytest --quiet platforms/test_real_provider.py "$@"
