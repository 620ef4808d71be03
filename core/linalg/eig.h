#pragma once

#include "core/linalg/factors.h"

namespace linalgd::core {

// Writes the eigenvectors of an eig into the rows of complex `out` [count, n, n].
absl::Status CopyEigenvectors(Stream& stream, const Factors& f, const MutableView& out);

}  // namespace linalgd::core
