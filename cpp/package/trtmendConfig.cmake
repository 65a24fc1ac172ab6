# Defines trtmend::plugins and trtmend::plugins_static. Neither links TensorRT or CUDA.
if(TARGET trtmend::plugins)
    return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(Threads)

get_filename_component(_trtmend_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(trtmend::plugins SHARED IMPORTED)
set_target_properties(trtmend::plugins PROPERTIES
    IMPORTED_LOCATION "${_trtmend_prefix}/lib/libtrtmend_plugins.so.@VERSION@"
    IMPORTED_SONAME "libtrtmend_plugins.so.@MAJOR@")

add_library(trtmend::plugins_static STATIC IMPORTED)
set_target_properties(trtmend::plugins_static PROPERTIES
    IMPORTED_LOCATION "${_trtmend_prefix}/lib/libtrtmend_plugins.a"
    IMPORTED_LINK_INTERFACE_LANGUAGES CXX
    INTERFACE_LINK_LIBRARIES "Threads::Threads;${CMAKE_DL_LIBS};rt;util")

set_target_properties(trtmend::plugins trtmend::plugins_static PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_trtmend_prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_11)

unset(_trtmend_prefix)
