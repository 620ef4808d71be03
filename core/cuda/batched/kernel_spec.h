// Instances of the kernel templates in core/cuda/kernels/batched_*, and how each is launched.
#pragma once

#include <string>

#include "core/array/dtype.h"
#include "core/cuda/kernels/batched_args.h"

namespace linalgd::core::batched {

struct KernelSpec {
  std::string family;  // Its source is core/cuda/kernels/batched_FAMILY.cuh.
  std::string type;    // Such as "SmallLu<float, 8, 1, 4>".
  int warps = 1;       // In a block.
  // The blocks that a multiprocessor must be able to hold, which limits a thread's registers.
  // 0 leaves it to the compiler.
  int resident_blocks = 0;
  int dynamic_shared_bytes = 0;
  int matrices_per_block = 1;
  // Whether the input may have any strides. If not, it is contiguous and aligned to 16 bytes.
  bool strided_input = false;
  bool column_major_output = false;

  // An identifier that differs between any two specs that compile differently.
  std::string Name() const;
};

// Matrices in registers, each shared by a `group` of threads: a power of two up to 32.
KernelSpec SmallLu(DType dtype, int n, int group);

}  // namespace linalgd::core::batched
