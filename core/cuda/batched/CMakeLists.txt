# These are not compiled here: the library holds their text, for NVRTC.
set(kernel_sources
  batched_args.h batched_column_solve.cuh batched_machine.cuh batched_panel_qr.cuh
  batched_qr_solve.cuh batched_reflector.cuh batched_rolled_qr.cuh batched_shared_cholesky.cuh
  batched_shared_lu.cuh batched_small_cholesky.cuh batched_small_lu.cuh batched_small_qr.cuh
  batched_small_solve.cuh batched_steps.cuh batched_sums.cuh batched_system.cuh batched_tile.cuh
  batched_tiled_cholesky.cuh batched_tiled_lu.cuh batched_tiled_solve.cuh batched_tray.cuh
  batched_warp.cuh batched_wide_solve.cuh reciprocals.cuh)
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
