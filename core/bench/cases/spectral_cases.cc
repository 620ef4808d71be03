#include "core/bench/cases/spectral_cases.h"

#include <algorithm>
#include <string>
#include <vector>

#include "core/array/status_macros.h"
#include "core/bench/vendor_spectral.h"
#include "core/linalg/factorization.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/matmul.h"
#include "core/ops/reduce.h"

namespace linalgd::bench {
namespace {

using core::Buffer;
using core::Factorization;
using core::Factors;
using core::MutableView;
using core::Stream;
using core::View;

struct Case {
  std::string name;
  Method method;
  int64_t count;
  int64_t n;
  bool large = false;
};

// The 1-norm of each matrix.
absl::StatusOr<Buffer> Norms(Stream& stream, const View& x) {
  LINALGD_ASSIGN_OR_RETURN(const Buffer sizes, core::Map(stream, MapKind::kAbs, x));
  LINALGD_ASSIGN_OR_RETURN(const Buffer sums,
                           core::Reduce(stream, ReduceKind::kSum, sizes.view(), 1));
  return core::Reduce(stream, ReduceKind::kMax, sums.view(), 1);
}

// |x y - expected| / (n |expected| eps) of the worst matrix.
absl::StatusOr<double> ProductRatio(Harness& harness, const View& x, const View& y,
                                    const View& expected) {
  Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(const Buffer error, core::Matmul(stream, x, y));
  LINALGD_RETURN_IF_ERROR(
      core::MapInto(stream, MapKind::kSubtract, error.view(), expected, error.view()));
  LINALGD_ASSIGN_OR_RETURN(const Buffer ratios, Norms(stream, error.view()));
  LINALGD_ASSIGN_OR_RETURN(const Buffer norms, Norms(stream, expected));
  LINALGD_RETURN_IF_ERROR(
      core::MapInto(stream, MapKind::kDivide, ratios.view(), norms.view(), ratios.view()));
  LINALGD_ASSIGN_OR_RETURN(const double worst, harness.MaxAbs(ratios.view()));
  return worst / (x.shape()[1] * x.dtype.epsilon());
}

// The worst of LAPACK's ratios, for the product and for the vectors. Fails unless it is below 30.
absl::StatusOr<double> CheckedRatio(Harness& harness, const View& a, const Factors& f) {
  Stream& stream = harness.stream();
  const int64_t n = a.shape()[1];
  const View values = f.values_view().With(Layout::Contiguous({f.count, 1, n}));
  const View vh = f.right_view();
  const View ut = f.method == Method::kSvd ? f.left_view() : f.right_view();
  LINALGD_ASSIGN_OR_RETURN(const Buffer scaled,
                           core::Map(stream, MapKind::kMultiply, Transposed(ut), values));
  LINALGD_ASSIGN_OR_RETURN(double worst, ProductRatio(harness, scaled.view(), vh, a));

  LINALGD_ASSIGN_OR_RETURN(const Buffer identity, Buffer::Zeros(stream, {a.dtype, {1, n, n}}));
  const MutableView eye = identity.view();
  LINALGD_RETURN_IF_ERROR(core::Fill(stream, eye.With(eye.layout.Diagonal()), 1));
  for (const View& rows : {ut, vh}) {
    LINALGD_ASSIGN_OR_RETURN(const double ratio,
                             ProductRatio(harness, rows, Transposed(rows), eye));
    worst = ratio <= worst ? worst : ratio;
  }
  if (worst < 30) return worst;
  return absl::InternalError(absl::StrCat("the ratio is ", worst));
}

absl::Status Measure(Harness& harness, const Case& c, DType dtype) {
  Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(Buffer a, harness.Gaussian(dtype, {c.count, c.n, c.n}, 1));
  if (c.method == Method::kEigh) {
    LINALGD_ASSIGN_OR_RETURN(a, core::Map(stream, MapKind::kAdd, a.view(), Transposed(a.view())));
  }
  const auto decompose = [&] { return Factorization::Compute(stream, c.method, a.view()); };
  LINALGD_ASSIGN_OR_RETURN(const auto f, decompose());
  // Extract refuses a factorization in which a matrix has failed.
  LINALGD_RETURN_IF_ERROR(
      f->Extract(stream, c.method == Method::kSvd ? Part::kS : Part::kW).status());
  LINALGD_ASSIGN_OR_RETURN(const double ratio, CheckedRatio(harness, a.view(), f->factors()));

  LINALGD_ASSIGN_OR_RETURN(const auto baselines,
                           SpectralBaselines(harness, c.method, a.view(), c.large));
  LINALGD_ASSIGN_OR_RETURN(const Buffer spare, Buffer::Uninitialized(stream, a.type()));
  std::vector<TimedCall> calls = {harness.DeviceCopy(a.view(), spare.view()),
                                  {[&] { return decompose().status(); }}};
  for (const SpectralBaseline& baseline : baselines) calls.push_back(baseline.call);
  LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ms, harness.Time(calls));

  Measurement line = {.name = c.name,
                      .dtype = dtype,
                      .sizes = {{"n", c.n}, {"count", c.count}},
                      .ms = ms[1],
                      .copy_ms = ms[0],
                      .figures = {{"ratio", ratio}}};
  for (size_t i = 0; i < baselines.size(); ++i) {
    const double theirs = ms[2 + i] * baselines[i].scale;
    if (i > 0 && theirs >= line.baseline_ms) continue;
    line.baseline = baselines[i].name;
    line.baseline_ms = theirs;
  }
  harness.Report(line);
  return absl::OkStatus();
}

}  // namespace

absl::Status RunSpectralCases(Harness& harness) {
  std::vector<Case> cases;
  for (const MethodRow& method : kMethods) {
    if (!method.spectral) continue;
    const std::string batched = absl::StrCat("batched_", method.name);
    for (const int64_t n : harness.Sizes({3, 4, 5, 8, 13, 16, 24, 32, 33, 48, 64, 100, 128})) {
      cases.push_back(
          {batched, method.kind, std::clamp<int64_t>((1 << 24) / (n * n), 1, 1 << 20), n});
    }
    for (const int64_t n : harness.Sizes({5, 13, 16, 32, 33, 64, 100, 128})) {
      for (const int64_t count : {1, 8, 140, 512})
        cases.push_back({batched + "_few", method.kind, count, n});
    }
    for (const int64_t n : harness.Sizes({1024, 2048, 4096, 8192})) {
      cases.push_back({method.name, method.kind, 1, n, /*large=*/true});
    }
  }
  absl::Status outcome;
  for (const DType dtype : MeasuredDTypes()) {
    for (const Case& c : cases) {
      if (!harness.Wants(c.name, dtype, c.n)) continue;
      outcome.Update(
          WithContext(absl::StrCat(c.name, " ", dtype.name(), " ", ToString({c.count, c.n, c.n})),
                      Measure(harness, c, dtype)));
    }
  }
  return outcome;
}

}  // namespace linalgd::bench
