add_library(linalgd_cpu blas.cc cpu_device.cc elementwise.cc factor.cc matmul.cc reduce.cc solve.cc
  spectral.cc)
target_link_libraries(linalgd_cpu PUBLIC linalgd_core PRIVATE PkgConfig::OpenBLAS)
