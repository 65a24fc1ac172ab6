// Stands in for the CUDA toolkit's header, of which TensorRT's headers use only these two names.
#pragma once

using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;
