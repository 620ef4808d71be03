#include "core/bench/cases/update_cases.h"

#include <string>
#include <vector>

#include "core/array/status_macros.h"
#include "core/linalg/calculation.h"
#include "core/linalg/factorization.h"

namespace linalgd::bench {
namespace {

using core::Buffer;
using core::Calculation;
using core::Factorization;
using core::MutableView;
using core::View;

// LAPACK's |L L^T - A| / (n |A| eps), in 1-norms.
absl::StatusOr<double> FactorRatio(Harness& harness, const Factorization& f, const View& a) {
  LINALGD_ASSIGN_OR_RETURN(const Buffer factor, f.Extract(harness.stream(), Part::kL));
  Calculation c(harness.stream());
  const auto norms = [&](const View& x) {
    return c.Reduce(ReduceKind::kSum, c.Map(MapKind::kAbs, {x}), {1});
  };
  const View l = factor.view();
  const View errors = norms(c.Map(MapKind::kSubtract, {c.Matmul(l, Transposed(l)), a}));
  const View sizes = norms(a);
  LINALGD_RETURN_IF_ERROR(c.status());
  LINALGD_ASSIGN_OR_RETURN(const double error, harness.MaxAbs(errors));
  LINALGD_ASSIGN_OR_RETURN(const double size, harness.MaxAbs(sizes));
  return error / size / static_cast<double>(a.shape()[1]) / a.dtype.epsilon();
}

absl::Status Measure(Harness& harness, const std::string& name, DType dtype, int64_t n) {
  core::Stream& stream = harness.stream();
  const bool appends = name == "cholesky_append";
  const bool downdates = name == "cholesky_downdate";
  const int64_t order = appends ? n + 1 : n;
  LINALGD_ASSIGN_OR_RETURN(const Buffer g, harness.Gaussian(dtype, {1, order, 64}, 1));
  const View v = Slice(g.view(), 2, 0, 1);
  Calculation c(stream);
  const auto definite = [&](const View& columns) {
    const MutableView a = c.Matmul(columns, Transposed(columns));
    c.MapInto(MapKind::kAdd, {DiagonalRows(a), c.Constant(dtype, 64)}, DiagonalRows(a));
    return View(a);
  };
  const View with_v = definite(g.view());
  const View other =
      appends ? Slice(Slice(with_v, 1, 0, n), 2, 0, n) : definite(Slice(g.view(), 2, 1, 63));
  LINALGD_RETURN_IF_ERROR(c.status());
  const View& after = downdates ? other : with_v;
  const auto factorize = [&](const View& a) {
    return Factorization::Compute(stream, Method::kCholesky, a);
  };
  LINALGD_ASSIGN_OR_RETURN(const auto old, factorize(downdates ? with_v : other));
  const View last = Slice(after, 2, order - 1, 1);
  const auto change = [&] {
    return appends ? old->Append(stream, Slice(last, 1, 0, n), Slice(last, 1, n, 1))
                   : old->Update(stream, v, {.downdate = downdates});
  };
  LINALGD_ASSIGN_OR_RETURN(const auto changed, change());
  LINALGD_ASSIGN_OR_RETURN(const double ratio, FactorRatio(harness, *changed, after));
  if (!(ratio < 30)) return absl::InternalError(absl::StrCat("the ratio is ", ratio));

  LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ms,
                           harness.Time({{[&] { return change().status(); }},
                                         {[&] { return factorize(after).status(); }}}));
  harness.Report({.name = name,
                  .dtype = dtype,
                  .sizes = {{"n", n}},
                  .ms = ms[0],
                  .baseline = "our Cholesky",
                  .baseline_ms = ms[1],
                  .figures = {{"ratio", ratio}}});
  return absl::OkStatus();
}

}  // namespace

absl::Status RunUpdateCases(Harness& harness) {
  absl::Status outcome;
  for (const std::string name : {"cholesky_update", "cholesky_downdate", "cholesky_append"}) {
    for (const DType dtype : MeasuredDTypes()) {
      for (const int64_t n : harness.Sizes({1024, 8192})) {
        if (!harness.Wants(name, dtype, n)) continue;
        outcome.Update(WithContext(absl::StrCat(name, " ", dtype.name(), " ", n),
                                   Measure(harness, name, dtype, n)));
      }
    }
  }
  return outcome;
}

}  // namespace linalgd::bench
