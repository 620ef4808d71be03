#include "core/bench/cases/cholesky_cases.h"

#include <algorithm>
#include <cmath>

#include "core/bench/vendor_batch.h"
#include "core/bench/vendor_solver.h"
#include "core/linalg/factorization.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/matmul.h"

namespace linalgd::bench {
namespace {

using core::Buffer;
using core::Factorization;
using core::MutableView;
using core::View;

absl::StatusOr<Buffer> Gram(core::Stream& stream, const View& x) {
  return core::Matmul(stream, x, x.With(x.layout.Transposed()));
}

// G G^T + I, for a Gaussian G of 64 columns.
absl::StatusOr<Buffer> Input(Harness& harness, DType dtype, int64_t count, int64_t n) {
  core::Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(const Buffer g, harness.Gaussian(dtype, {count, n, 64}, 1));
  LINALGD_ASSIGN_OR_RETURN(Buffer a, Gram(stream, g.view()));
  LINALGD_ASSIGN_OR_RETURN(const Buffer one, core::FromDoubles(stream, {dtype, {}}, {1}));
  const MutableView diagonal = a.view().With(a.view().layout.Diagonal());
  LINALGD_RETURN_IF_ERROR(core::MapInto(stream, MapKind::kAdd, diagonal, one.view(), diagonal));
  return a;
}

// The largest element of L L^T - A, in units of sqrt(n) eps times the largest of A.
absl::StatusOr<double> CheckedRatio(Harness& harness, const View& a) {
  core::Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(const auto factors,
                           Factorization::Compute(stream, Method::kCholesky, a));
  LINALGD_ASSIGN_OR_RETURN(const Buffer l, factors->Extract(stream, Part::kL));
  LINALGD_ASSIGN_OR_RETURN(const Buffer rest, Gram(stream, l.view()));
  LINALGD_RETURN_IF_ERROR(core::MapInto(stream, MapKind::kSubtract, rest.view(), a, rest.view()));
  LINALGD_ASSIGN_OR_RETURN(const double error, harness.MaxAbs(rest.view()));
  LINALGD_ASSIGN_OR_RETURN(const double largest, harness.MaxAbs(a));
  const double ratio = error / (std::sqrt(a.shape()[1]) * a.dtype.epsilon() * largest);
  if (ratio < 30) return ratio;
  return absl::InternalError(absl::StrCat("the ratio of L L^T - A is ", ratio));
}

// The baseline is the faster of potrfBatched, and potrf on one matrix times their count.
template <typename T>
absl::Status Measure(Harness& harness, DType dtype, int64_t count, int64_t n) {
  LINALGD_ASSIGN_OR_RETURN(const Buffer input, Input(harness, dtype, count, n));
  const View a = input.view();
  LINALGD_ASSIGN_OR_RETURN(const double ratio, CheckedRatio(harness, a));
  LINALGD_ASSIGN_OR_RETURN(VendorSolver single,
                           VendorSolver::Create(harness, Method::kCholesky, input.view({n, n})));
  const auto server = [&] {
    return Factorization::Compute(harness.stream(), Method::kCholesky, a).status();
  };
  VendorBatch<T> batch(harness, Method::kCholesky, a);
  LINALGD_ASSIGN_OR_RETURN(const TimedCall together, batch.Factor());
  LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ms,
                           harness.Time({{server}, single.Factor(), together}));
  const double batched_ms = ms[2];
  const double singly_ms = static_cast<double>(count) * ms[1];
  const Measurement line = {
      .name = kCholeskyCase,
      .dtype = dtype,
      .sizes = {{"n", n}, {"count", count}},
      .ms = ms[0],
      .baseline = batched_ms < singly_ms ? batch.factor_name() : single.factor_name(),
      .baseline_ms = std::min(batched_ms, singly_ms),
      .figures = {{"ratio", ratio}}};
  harness.Report(line);
  return absl::OkStatus();
}

// As count and order.
constexpr std::pair<int64_t, int64_t> kBatches[] = {{8, 129},  {8, 256},   {8, 512},  {256, 513},
                                                    {2, 600},  {128, 600}, {8, 1024}, {64, 1024},
                                                    {2, 2048}, {16, 2048}};

}  // namespace

absl::Status RunCholeskyCases(Harness& harness) {
  absl::Status outcome;
  for (const DType dtype : MeasuredDTypes()) {
    for (const auto& batch : kBatches) {
      const auto [count, n] = batch;
      if (!harness.Wants(kCholeskyCase, dtype, n)) continue;
      outcome.Update(
          WithContext(absl::StrCat(kCholeskyCase, " ", dtype.name(), ToString({count, n, n})),
                      VisitReal(dtype, [&]<typename T>(T) {
                        return Measure<T>(harness, dtype, batch.first, batch.second);
                      })));
    }
  }
  return outcome;
}

}  // namespace linalgd::bench
