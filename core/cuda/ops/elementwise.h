// The kernels that turn matching elements of one or two views into those of another.
#pragma once

#include <cstddef>

#include "core/array/op_kinds.h"
#include "core/cuda/runtime/indexer.h"

namespace linalgd::core::kernels {

struct ElementwisePlan {
  static constexpr int kPackBytes = 16;

  std::byte* out = nullptr;
  const std::byte* in[2] = {};
  Indexer indexer;  // In bytes, for `out` and then the inputs.
  int64_t count = 0;
  // Whether each index stands for an aligned pack of elements, kPackBytes of the widest operand.
  bool packed = false;
  // Whether an input repeats one element throughout a pack.
  bool repeats[2] = {};
};

// T is one of the four floats.
template <typename T>
cudaError_t LaunchScal(cudaStream_t queue, const ElementwisePlan& plan, double alpha);
template <typename T>
cudaError_t LaunchMap(cudaStream_t queue, const ElementwisePlan& plan, MapKind kind);

// Moves words of 1, 2, 4 or 8 bytes.
cudaError_t LaunchMove(cudaStream_t queue, const ElementwisePlan& plan, int word_bytes);

// From f32 to f64, or the other way.
cudaError_t LaunchFloatCast(cudaStream_t queue, const ElementwisePlan& plan, bool widen);

struct NumberFormat {
  enum Family { kSigned, kUnsigned, kFloat, kBrainFloat };

  Family family = kFloat;
  int bytes = 0;
};

// Between any two kinds of number. The plan is not packed.
cudaError_t LaunchCast(cudaStream_t queue, const ElementwisePlan& plan, NumberFormat from,
                       NumberFormat to);

}  // namespace linalgd::core::kernels
