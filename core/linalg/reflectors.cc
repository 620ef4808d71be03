// Let Q = [Q1; Z T], where Q1 and T are square and Z has orthonormal columns. The small [Q1; T] has
// orthonormal columns too, so reflectors [y; w] take it to the identity. Then [y; Z w] take Q
// there.

#include "core/linalg/reflectors.h"

#include <cmath>
#include <optional>
#include <vector>

#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"

namespace linalgd::core {
namespace {

// Replaces what lies below the diagonal of row-major `a`, whose n columns are orthonormal, by the
// reflectors that take it to the identity, and returns their scales. Unlike a usual QR this cannot
// choose the diagonal's signs, so it subtracts 1 from a pivot without cancellation.
std::vector<double> ReflectToIdentity(std::vector<double>& a, int64_t n, double epsilon) {
  const int64_t m = std::ssize(a) / n;
  const auto at = [&](int64_t i, int64_t j) -> double& { return a[i * n + j]; };
  std::vector<double> tau(n);
  for (int64_t k = 0; k < n; ++k) {
    double below = 0;
    for (int64_t i = k + 1; i < m; ++i) below += at(i, k) * at(i, k);
    const double pivot = at(k, k);
    const double norm = std::sqrt(pivot * pivot + below);
    const double head = pivot > 0 ? -below / (pivot + norm) : pivot - norm;
    const bool is_there = pivot > 0 && below <= epsilon * epsilon;
    tau[k] = is_there ? 0 : -head / norm;
    for (int64_t i = k + 1; i < m; ++i) at(i, k) = is_there ? 0 : at(i, k) / head;
    for (int64_t j = k + 1; j < n; ++j) {
      double product = at(k, j);
      for (int64_t i = k + 1; i < m; ++i) product += at(i, k) * at(i, j);
      for (int64_t i = k + 1; i < m; ++i) at(i, j) -= tau[k] * product * at(i, k);
    }
  }
  return tau;
}

}  // namespace

absl::StatusOr<Factors> RebuildReflectors(Stream& stream, const Factorization& qr) {
  Factors f = Factors::For(qr.type());
  f.tolerance = qr.factors().tolerance;
  const int64_t n = f.columns;
  const ArrayType small_type = {f.dtype, {1, 2 * n, n}};

  Factors rest{Method::kQr, f.dtype, 1, f.rows - n, n};
  LINALGD_ASSIGN_OR_RETURN(Buffer small, Buffer::Uninitialized(stream, small_type));
  {
    LINALGD_ASSIGN_OR_RETURN(const Buffer q, qr.Extract(stream, Part::kQ, /*allow_failed=*/true));
    const MutableView whole = q.view({1, f.rows, n});
    LINALGD_RETURN_IF_ERROR(rest.Allocate(stream));
    LINALGD_RETURN_IF_ERROR(stream.linalg().Factor(Rows(whole, n, rest.rows), rest));
    LINALGD_RETURN_IF_ERROR(Copy(stream, Rows(whole, 0, n), Rows(small.view(), 0, n)));
  }
  LINALGD_RETURN_IF_ERROR(stream.linalg().CopyTriangle({rest.top()}, Rows(small.view(), n, n)));

  LINALGD_ASSIGN_OR_RETURN(const HostArray on_host, ToHost(stream, small.view()));
  LINALGD_ASSIGN_OR_RETURN(const HostArray r, ToHost(stream, qr.factors().top()));
  std::vector<double> packed = on_host.ToDoubles();
  const std::vector<double> scales = ReflectToIdentity(packed, n, f.dtype.epsilon());
  const std::vector<double> triangle = r.ToDoubles();
  for (int64_t i = 0; i < n; ++i) {
    for (int64_t j = i; j < n; ++j) packed[i * n + j] = triangle[i * n + j];
  }
  LINALGD_ASSIGN_OR_RETURN(small, FromDoubles(stream, small_type, packed));
  LINALGD_ASSIGN_OR_RETURN(const Buffer tau, FromDoubles(stream, {f.dtype, {n}}, scales));

  LINALGD_RETURN_IF_ERROR(f.Allocate(stream));
  LINALGD_RETURN_IF_ERROR(Fill(stream, f.packed_view(), 0));
  LINALGD_RETURN_IF_ERROR(Copy(stream, small.view(), Rows(f.packed_view(), 0, 2 * n)));
  LINALGD_RETURN_IF_ERROR(stream.linalg().ApplyQ(rest, false, Rows(f.packed_view(), n, rest.rows)));
  LINALGD_RETURN_IF_ERROR(Copy(stream, tau.view(), {f.tau.data(), f.dtype, tau.view().layout}));
  LINALGD_RETURN_IF_ERROR(Copy(stream, qr.Info(), {f.info.data(), DType::kI32, qr.Info().layout}));
  return f;
}

}  // namespace linalgd::core
