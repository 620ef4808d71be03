// LAPACK's measures of accuracy, in 1-norms and computed in f64.
//
// Each takes one matrix or a batch [..., m, n] of f32 or f64, and returns the worst ratio. The
// arguments share their batch shape. A result that has the wrong shape or dtype, is not finite, or
// lacks the structure of its factor has the ratio infinity.
#pragma once

#include "core/array/host_array.h"

namespace linalgd::test {

// A result is accurate if its ratio is below this.
inline constexpr double kRatioLimit = 30;

// Half the distance from 1 to the next number of a float dtype: 2^-53 for f64.
double Epsilon(DType dtype);

// |L U - A[P]| / (n |A| eps). L is unit lower triangular, with no element above 1 in size, U is
// upper triangular, and P is a permutation [..., n] of any integer dtype.
double LuRatio(const HostArray& a, const HostArray& l, const HostArray& u, const HostArray& p);

// |L L^T - A| / (n |A| eps), for the whole symmetric A. L is lower triangular, with a positive
// diagonal.
double CholeskyRatio(const HostArray& a, const HostArray& l);

// The larger of |R - Q^T A| / (m |A| eps) and |I - Q^T Q| / (m eps), for the reduced factors. R is
// upper triangular.
double QrRatio(const HostArray& a, const HostArray& q, const HostArray& r);

// The larger of |A - V W V^T| / (n |A| eps) and |I - V^T V| / (n eps). W ascends.
double EighRatio(const HostArray& a, const HostArray& w, const HostArray& v);

// The largest of |A - U S VH| / (max(m, n) |A| eps), |I - U^T U| / (m eps) and |I - VH VH^T| /
// (n eps). S descends, and is not negative.
double SvdRatio(const HostArray& a, const HostArray& u, const HostArray& s, const HostArray& vh);

// |b - A x| / (|A| |x| eps) of the worst column, for x [..., n, k] and b [..., m, k].
double SolveRatio(const HostArray& a, const HostArray& x, const HostArray& b);

// |A^T (b - A x)| / (m |A| |b| eps) of the worst column.
double LeastSquaresRatio(const HostArray& a, const HostArray& x, const HostArray& b);

}  // namespace linalgd::test
