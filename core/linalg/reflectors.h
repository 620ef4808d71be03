// A QR in LAPACK's form, from one that a back end keeps in a form of its own.
#pragma once

#include "absl/status/statusor.h"
#include "core/linalg/factorization.h"

namespace linalgd::core {

// Whether `packed` and `tau` do not hold the reflectors, because `extra` stands for Q.
inline bool LacksReflectors(const Factors& f) { return f.method == Method::kQr && f.extra; }

// Factors with the same R and, within rounding, the same reduced Q. `qr` is of one real matrix that
// is at least twice as tall as wide, and has few columns: a part of the work is the host's. Takes
// twice the memory of the matrix.
absl::StatusOr<Factors> RebuildReflectors(Stream& stream, const Factorization& qr);

}  // namespace linalgd::core
