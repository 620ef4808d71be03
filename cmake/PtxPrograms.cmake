# For scripts/gpu-check: the targets ptx75 and ptx80 link the programs that open a GPU again, into
# bin/ptx75 and bin/ptx80, with kernels that are only the PTX of that compute capability. A driver
# always prefers its GPU's machine code, so nothing else makes a new GPU run an old one's kernels.

# Debian 12's CMake does not know that nvcc speaks C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)

function(linalgd_ptx_programs architecture)
  set(ptx ptx${architecture})
  add_custom_target(${ptx})
  file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/cuda/*.cu)
  add_library(${ptx}_kernels OBJECT EXCLUDE_FROM_ALL ${kernels})
  target_link_libraries(${ptx}_kernels PRIVATE linalgd_cuda)
  set_target_properties(${ptx}_kernels PROPERTIES CUDA_ARCHITECTURES ${architecture}-virtual)
  foreach(program linalgd linalg-bench cuda_test batched_kernels_test)
    if(NOT TARGET ${program})
      continue()
    endif()
    # The linker takes nothing from a library that these objects already define.
    add_executable(${ptx}_${program} EXCLUDE_FROM_ALL
      $<TARGET_OBJECTS:${ptx}_kernels> $<TARGET_OBJECTS:${program}>)
    get_target_property(libraries ${program} LINK_LIBRARIES)
    target_link_libraries(${ptx}_${program} PRIVATE ${libraries})
    # It keeps the prefix in its name, or Ninja would take it for the target of the plain name.
    set_target_properties(${ptx}_${program} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${ptx})
    add_dependencies(${ptx} ${ptx}_${program})
  endforeach()
endfunction()

linalgd_ptx_programs(75)
linalgd_ptx_programs(80)
