// The kinds of matrix on which LAPACK tests eigh and SVD, and others that trouble their iterations.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/array/host_array.h"
#include "core/array/op_kinds.h"

namespace linalgd::test {

struct HardMatrix {
  std::string name;
  HostArray a;
};

// One of each kind, in f32 or f64. For eigh they are symmetric.
std::vector<HardMatrix> HardMatrices(Method method, DType dtype, int64_t rows, int64_t columns,
                                     uint64_t seed = 1);

}  // namespace linalgd::test
