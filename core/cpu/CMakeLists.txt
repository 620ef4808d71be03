linalgd_folder_library(linalgd_cpu ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(linalgd_cpu PUBLIC linalgd_core PRIVATE PkgConfig::OpenBLAS)
