# These are not compiled here: the library holds their text, for NVRTC.
set(kernel_sources args.h factor/panel_qr.cuh factor/reflector.cuh factor/rolled_qr.cuh factor/shared_cholesky.cuh factor/shared_lu.cuh factor/small_cholesky.cuh factor/small_lu.cuh factor/small_qr.cuh factor/tiled_cholesky.cuh factor/tiled_lu.cuh machine.cuh reciprocals.cuh solve/column_solve.cuh solve/qr_solve.cuh solve/small_solve.cuh solve/system.cuh solve/tiled_solve.cuh solve/wide_solve.cuh steps.cuh sums.cuh tile.cuh tray.cuh warp.cuh)
list(TRANSFORM kernel_sources PREPEND core/cuda/batched/)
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
  batched_kernels.cc ../jit/compiler.cc ../jit/disk_cache.cc ../jit/kernel_cache.cc kernel_spec.cc kernel_table.cc
  ../jit/jit.cc ${CMAKE_CURRENT_BINARY_DIR}/embedded_sources.cc)
target_link_libraries(linalgd_batched
  PUBLIC linalgd_core CUDA::cudart_static
  PRIVATE CUDA::nvrtc ZLIB::ZLIB)
