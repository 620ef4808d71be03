// A complex system as a real one of twice the order, with [[a, -b], [b, a]] for each a + bi. That
// keeps products, adjoints and lengths, and so solutions of least squares and of least norm. Each
// singular value comes twice.
#pragma once

#include "absl/status/statusor.h"
#include "core/array/host_array.h"

namespace linalgd::cli {

// From c128 [count, m, n] to f64 [count, 2 m, 2 n].
absl::StatusOr<HostArray> EmbedMatrices(const HostArray& a);
// From c128 [count, m, k] to f64 [count, 2 m, k], and back.
absl::StatusOr<HostArray> SplitRows(const HostArray& b);
absl::StatusOr<HostArray> JoinRows(const HostArray& x);

}  // namespace linalgd::cli
