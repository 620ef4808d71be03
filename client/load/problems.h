// Inputs whose answers are known without a server.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/array/host_array.h"
#include "core/array/op_kinds.h"

namespace linalgd::load {

// DATA_LOSS unless `actual` is within `tolerance` of `expected`.
absl::Status CheckAnswer(absl::string_view what, double actual, double expected, double tolerance);

// The numbers 0, 1, 2 and so on. Each request averages kLength of them from another offset, so that
// a stale answer is a wrong one.
struct Ramp {
  static constexpr int64_t kLength = 1024;
  static constexpr int64_t kOffsets = 64;

  static HostArray Values();
  static absl::Status CheckMean(int64_t offset, double mean);
};

// Well-conditioned systems A x = b, on which LU has to pivot.
struct Systems {
  // `dtype` is f32 or f64.
  static absl::StatusOr<Systems> Make(Method method, DType dtype, int64_t count, int64_t order);

  // DATA_LOSS unless `x` is `scale` times the solutions of systems `first`, `first` + 1 and so on.
  static absl::Status CheckSolutions(const HostArray& x, int64_t first, double scale = 1);

  HostArray a;  // [count, order, order]
  HostArray b;  // [count, order, 1]
};

// `array`, of f32 or f64, times `scale`.
HostArray Scaled(HostArray array, double scale);

}  // namespace linalgd::load
