# Chooses the GPUs that the kernels are compiled for. The driver makes machine code from PTX for any
# later GPU. An entry of CMAKE_CUDA_ARCHITECTURES without a suffix means both.

# Sets `result` to the compute capabilities of this machine's GPUs that nvcc knows, such as 90.
function(linalgd_local_gpus result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
    OUTPUT_VARIABLE found ERROR_QUIET TIMEOUT 30)
  execute_process(COMMAND ${LINALGD_NVCC} --list-gpu-code OUTPUT_VARIABLE known)
  string(REPLACE "." "" found "${found}")
  string(REGEX MATCHALL "[^\r\n]+" found "${found}")
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  list(JOIN known | known)
  list(FILTER found INCLUDE REGEX "^(${known})$")
  list(REMOVE_DUPLICATES found)
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

if(LINALGD_ALL_GPUS)
  # Machine code also runs on the later GPUs of its major version. Hopper's PTX serves the rest:
  # no kernel uses anything newer, and that of 12.0 would leave out 11.0.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 100-real 120-real)
elseif(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  linalgd_local_gpus(architectures)
  if(NOT architectures)
    # Runs on every GPU of CUDA 13, and at full speed on Hopper.
    set(architectures 75-virtual 90-real)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures")
endif()
message(STATUS "CUDA architectures: ${CMAKE_CUDA_ARCHITECTURES}")
