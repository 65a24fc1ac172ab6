# The application, linked both ways, for the TensorRT in HEADERS and RUNTIME.
cmake_minimum_required(VERSION 3.18)
project(application LANGUAGES CXX)

find_package(trtmend 0.1 REQUIRED)

add_library(code OBJECT application.cpp)
target_include_directories(code SYSTEM PRIVATE ${HEADERS})
target_link_libraries(code PRIVATE trtmend::plugins)
target_compile_features(code PRIVATE cxx_std_17)

foreach(library plugins plugins_static)
    add_executable(${library} $<TARGET_OBJECTS:code>)
    target_link_options(${library} PRIVATE -Wl,--as-needed -Wl,--gc-sections -s)
    target_link_libraries(${library} PRIVATE trtmend::${library} ${RUNTIME})
endforeach()
