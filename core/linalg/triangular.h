// Factors that are given, or derived from others, and their `info`, which is found on the device.
// An `info` here is i32 [count, 1, 1]. What writes one leaves a matrix that has failed as it is, so
// the first check outranks the later ones.
#pragma once

#include "core/linalg/calculation.h"
#include "core/linalg/factors.h"

namespace linalgd::core {

MutableView InfoOf(const Factors& f);

// Takes over the failures in `other`.
void NoteFailures(Calculation& c, const View& other, const MutableView& info);
// For x [count, rows, columns].
void NoteNotFinite(Calculation& c, const View& x, const MutableView& info);
// Fails each matrix at the first step for which `passed` [count, 1, n] is false.
void NoteFailedStep(Calculation& c, const View& passed, const MutableView& info);

// Checks `f.packed`, which has nothing but finite numbers outside its triangle. Its diagonal must
// be positive for a Cholesky, and else not zero.
void NoteBadTriangle(Calculation& c, const Factors& f);

// As Algorithm::Compute, where a triangle of `a` is the factor.
absl::Status TakeTriangle(Stream& stream, const View& a, Factors& f);

}  // namespace linalgd::core
