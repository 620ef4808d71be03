// The kernels that turn matching elements of one or two views into those of another.
#pragma once

#include <cstddef>

#include "core/array/op_kinds.h"
#include "core/cuda/ops/plans.h"

namespace linalgd::core::kernels {

// These are compiled ahead of time, for floats of one dtype. Any other map is compiled at first
// use.
inline constexpr MapKind kCommonFunctions[] = {
    MapKind::kAdd,     MapKind::kSubtract, MapKind::kMultiply, MapKind::kDivide,
    MapKind::kMinimum, MapKind::kMaximum,  MapKind::kPower,    MapKind::kNegate,
    MapKind::kAbs,     MapKind::kSqrt,     MapKind::kExp,      MapKind::kLog};

// T is one of the four floats.
template <typename T>
cudaError_t LaunchScal(cudaStream_t queue, const ElementwisePlan& plan, double alpha);
// `kind` is one of kCommonFunctions.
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
