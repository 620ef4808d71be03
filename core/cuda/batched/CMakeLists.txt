# These are not compiled here: the library holds their text, for NVRTC.
set(kernel_sources
  batched_args.h batched_machine.cuh batched_small_lu.cuh batched_steps.cuh batched_tray.cuh
  batched_warp.cuh)
list(TRANSFORM kernel_sources PREPEND core/cuda/kernels/)
list(JOIN kernel_sources , kernel_list)
list(TRANSFORM kernel_sources PREPEND ${PROJECT_SOURCE_DIR}/)
set(embed ${PROJECT_SOURCE_DIR}/cmake/EmbedSources.cmake)
add_custom_command(
  OUTPUT embedded_sources.cc
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${kernel_list}
          -DOUTPUT=embedded_sources.cc -P ${embed}
  DEPENDS ${kernel_sources} ${embed}
  VERBATIM)

add_library(linalgd_batched
  batched_kernels.cc compiler.cc disk_cache.cc kernel_cache.cc kernel_spec.cc kernel_table.cc
  launcher.cc ${CMAKE_CURRENT_BINARY_DIR}/embedded_sources.cc)
target_link_libraries(linalgd_batched
  PUBLIC linalgd_core CUDA::cudart_static
  PRIVATE CUDA::nvrtc ZLIB::ZLIB)
