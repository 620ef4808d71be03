// As LinalgPrimitives::Factor, by LAPACK: divide and conquer, and for eig the QR iteration.
#pragma once

#include "core/linalg/factors.h"

namespace linalgd::core {

absl::Status CpuEigh(Stream& stream, const View& a, const Factors& f);
absl::Status CpuSvd(Stream& stream, const View& a, const Factors& f);
absl::Status CpuEig(Stream& stream, const View& a, const Factors& f);

}  // namespace linalgd::core
