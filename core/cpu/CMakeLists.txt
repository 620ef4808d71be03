add_library(linalgd_cpu cpu_device.cc elementwise.cc factor.cc reduce.cc)
target_link_libraries(linalgd_cpu PUBLIC linalgd_core PRIVATE PkgConfig::OpenBLAS)
