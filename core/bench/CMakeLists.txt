# Only the benchmark needs cuRAND, so a toolkit without it builds all else.
if(NOT TARGET CUDA::curand)
  return()
endif()

# Debian 12's CMake does not know that nvcc speaks C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc *.cu)
add_executable(linalg-bench ${sources})
# Nothing on the host is timed here but calls into the libraries, so it is built for quick compiles.
target_compile_options(linalg-bench PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
target_compile_definitions(linalg-bench PRIVATE LINALGD_BENCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(linalg-bench PRIVATE
  linalgd_cuda CUDA::curand absl::algorithm_container CLI11::CLI11 nlohmann_json::nlohmann_json)
