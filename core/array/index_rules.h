// As op_rules.h, for the operations that order, select and draw elements.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "core/array/op_rules.h"
#include "core/array/scalar.h"

namespace linalgd {

// A sort, and so a Put, numbers its elements in 32 bits.
inline constexpr int64_t kMaxSortedElements = int64_t{1} << 31;

// Element i of a draw is number position + i of the sequence that the seed gives for the
// distribution and the dtype.
struct RandomOptions {
  uint64_t seed = 0;
  uint64_t position = 0;
  // For integers, both included.
  std::optional<Scalar> low;
  std::optional<Scalar> high;
};

// The integers from `low` to low + `span`, in two's complement.
struct IntegerRange {
  uint64_t low = 0;
  uint64_t span = 0;
};

absl::StatusOr<ArrayType> ScanResult(ReduceKind kind, const ArrayType& x, int64_t axis);
absl::StatusOr<ArrayType> SortResult(const ArrayType& x, int64_t axis, const SortOptions& options);
absl::StatusOr<ArrayType> SearchResult(const ArrayType& sorted, const ArrayType& values);

// The common shape of `indices`, followed by the axes of `x` that they leave.
absl::StatusOr<ArrayType> TakeResult(const ArrayType& x, absl::Span<const ArrayType> indices);
absl::Status CheckPut(const ArrayType& x, absl::Span<const ArrayType> indices,
                      const ArrayType& values);
absl::StatusOr<ArrayType> CompressResult(const ArrayType& mask, const std::optional<ArrayType>& x,
                                         int64_t count);

// Also gives the range of a draw of integers.
absl::StatusOr<IntegerRange> CheckRandom(Distribution distribution, const ArrayType& type,
                                         const RandomOptions& options);

}  // namespace linalgd
