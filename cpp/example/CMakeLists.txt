cmake_minimum_required(VERSION 3.18)
project(trtmend_example LANGUAGES CXX)

option(STATIC "Link trtmend statically" OFF)

find_package(trtmend REQUIRED)

# CMAKE_PREFIX_PATH leads to a TensorRT or a CUDA that is not in the system's folders.
find_path(TENSORRT_INCLUDE NvOnnxParser.h REQUIRED)
find_library(TENSORRT_LIBRARY NAMES nvinfer tensorrt_rtx REQUIRED)
find_library(PARSER_LIBRARY NAMES nvonnxparser tensorrt_onnxparser_rtx REQUIRED)
find_path(CUDA_INCLUDE cuda_runtime_api.h PATHS /usr/local/cuda/include REQUIRED)
find_library(CUDA_LIBRARY cudart PATHS /usr/local/cuda/lib64 REQUIRED)

add_executable(example main.cpp)
target_compile_features(example PRIVATE cxx_std_17)
target_include_directories(example SYSTEM PRIVATE ${TENSORRT_INCLUDE} ${CUDA_INCLUDE})
target_link_libraries(example PRIVATE
    $<IF:$<BOOL:${STATIC}>,trtmend::plugins_static,trtmend::plugins>
    ${PARSER_LIBRARY} ${TENSORRT_LIBRARY} ${CUDA_LIBRARY})

# TensorRT-RTX has no library of NVIDIA's plugins.
if(NOT TENSORRT_LIBRARY MATCHES "tensorrt_rtx[^/]*$")
    find_library(NVIDIA_PLUGINS nvinfer_plugin REQUIRED)
    target_link_libraries(example PRIVATE ${NVIDIA_PLUGINS})
endif()
