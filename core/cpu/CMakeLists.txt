add_library(linalgd_cpu
  blas.cc cast.cc cpu_device.cc elementwise.cc factor.cc host_memory.cc index.cc map.cc matmul.cc
  random.cc reduce.cc solve.cc sort.cc spectral.cc)
target_link_libraries(linalgd_cpu PUBLIC linalgd_core PRIVATE PkgConfig::OpenBLAS)
