#include "core/bench/cases/batched_cases.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "core/array/status_macros.h"
#include "core/bench/vendor_batch.h"
#include "core/bench/vendor_solver.h"
#include "core/cuda/vendor/vendor.h"
#include "core/linalg/factorization.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/matmul.h"
#include "core/ops/reduce.h"

namespace linalgd::bench {
namespace {

using core::Buffer;
using core::Factorization;
using core::MutableView;
using core::Stream;
using core::View;

// Gaussian matrices G, which pivot, or for Cholesky G G^T + n I.
absl::StatusOr<Buffer> Input(Harness& harness, Method method, DType dtype, const Shape& shape) {
  LINALGD_ASSIGN_OR_RETURN(Buffer gaussian, harness.Gaussian(dtype, shape, 1));
  switch (method) {
    case Method::kLu:
    case Method::kQr:
      return gaussian;
    case Method::kCholesky:
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      break;
  }
  Stream& stream = harness.stream();
  const View g = gaussian.view();
  LINALGD_ASSIGN_OR_RETURN(Buffer a, core::Matmul(stream, g, g.With(g.layout.Transposed())));
  LINALGD_ASSIGN_OR_RETURN(const Buffer shift,
                           core::FromDoubles(stream, {dtype, {}}, {static_cast<double>(shape[1])}));
  const MutableView diagonal = a.view().With(a.view().layout.Diagonal());
  LINALGD_RETURN_IF_ERROR(core::MapInto(stream, MapKind::kAdd, diagonal, shift.view(), diagonal));
  return a;
}

// [count, 1, columns]: the 1-norms of the columns of x [count, rows, columns].
absl::StatusOr<Buffer> ColumnNorms(Stream& stream, const View& x) {
  LINALGD_ASSIGN_OR_RETURN(const Buffer sizes, core::Map(stream, MapKind::kAbs, x));
  LINALGD_ASSIGN_OR_RETURN(const Buffer sums,
                           core::Reduce(stream, ReduceKind::kSum, sizes.view(), 1));
  return core::Clone(stream, sums.view({x.shape()[0], 1, x.shape()[2]}));
}

// LAPACK's |b - A x| / (|A| |x| eps), in 1-norms, of the worst column of the worst matrix.
absl::StatusOr<double> WorstRatio(Harness& harness, const View& a, const View& x, const View& b) {
  Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(const Buffer ax, core::Matmul(stream, a, x));
  LINALGD_ASSIGN_OR_RETURN(const Buffer residual,
                           core::Map(stream, MapKind::kSubtract, b, ax.view()));
  LINALGD_ASSIGN_OR_RETURN(const Buffer ratios, ColumnNorms(stream, residual.view()));
  LINALGD_ASSIGN_OR_RETURN(const Buffer x_norms, ColumnNorms(stream, x));
  LINALGD_ASSIGN_OR_RETURN(const Buffer a_columns, ColumnNorms(stream, a));
  LINALGD_ASSIGN_OR_RETURN(const Buffer a_norms,
                           core::Reduce(stream, ReduceKind::kMax, a_columns.view(), 2));
  for (const MutableView& norms : {x_norms.view(), a_norms.view({a.shape()[0], 1, 1})}) {
    LINALGD_RETURN_IF_ERROR(
        core::MapInto(stream, MapKind::kDivide, ratios.view(), norms, ratios.view()));
  }
  LINALGD_ASSIGN_OR_RETURN(const double worst, harness.MaxAbs(ratios.view()));
  return worst / a.dtype.epsilon();
}

struct Case {
  std::string name;
  Method method;
  DType dtype;
  int64_t count;
  int64_t rows;
  int64_t columns;
  int64_t rhs = 0;  // With 0, the factorization is timed and not a solve.
};

template <typename T>
absl::Status Measure(Harness& harness, const Case& c) {
  Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(const Buffer a,
                           Input(harness, c.method, c.dtype, {c.count, c.rows, c.columns}));
  LINALGD_ASSIGN_OR_RETURN(
      const Buffer truth,
      harness.Gaussian(c.dtype, {c.count, c.columns, std::max<int64_t>(c.rhs, 1)}, 2));
  LINALGD_ASSIGN_OR_RETURN(const Buffer b, core::Matmul(stream, a.view(), truth.view()));

  // Among a million Gaussian matrices, QR's default tolerance finds a few with a dependent column.
  FactorizeOptions options;
  if (RowOf(c.method).takes_tolerance) options.tolerance = 0;
  const auto factorize = [&] {
    return Factorization::Compute(stream, c.method, a.view(), options);
  };
  LINALGD_RETURN_IF_ERROR(stream.Synchronize());
  const auto start = std::chrono::steady_clock::now();
  LINALGD_ASSIGN_OR_RETURN(const auto factors, factorize());
  const std::chrono::duration<double, std::milli> first_call =
      std::chrono::steady_clock::now() - start;
  LINALGD_ASSIGN_OR_RETURN(const Buffer x, factors->Solve(stream, b.view()));
  LINALGD_ASSIGN_OR_RETURN(const double ratio, WorstRatio(harness, a.view(), x.view(), b.view()));
  if (!(ratio < 30)) return absl::InternalError(absl::StrCat("the solve ratio is ", ratio));

  VendorBatch<T> vendor(harness, c.method, a.view());
  TimedCall ours = {[&] { return factorize().status(); }};
  LINALGD_ASSIGN_OR_RETURN(TimedCall theirs, vendor.Factor());
  if (c.rhs > 0) {
    LINALGD_RETURN_IF_ERROR(theirs.prepare());
    LINALGD_RETURN_IF_ERROR(theirs.run());
    LINALGD_ASSIGN_OR_RETURN(theirs, vendor.Solve(b.view()));
    ours.run = [&] {
      if (c.method != Method::kQr) return factors->Solve(stream, b.view()).status();
      LINALGD_ASSIGN_OR_RETURN(const auto fresh, factorize());
      return fresh->Solve(stream, b.view()).status();
    };
  }
  LINALGD_ASSIGN_OR_RETURN(const Buffer spare, Buffer::Uninitialized(stream, a.type()));
  std::vector<TimedCall> calls = {ours, theirs, harness.DeviceCopy(a.view(), spare.view())};
  // For one matrix the vendor has a second routine, and the baseline is the faster of the two.
  std::optional<VendorSolver> single;
  if (c.count == 1 && c.rhs == 0) {
    LINALGD_ASSIGN_OR_RETURN(single,
                             VendorSolver::Create(harness, c.method, a.view({c.rows, c.columns})));
    calls.push_back(single->Factor());
  }
  LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ms, harness.Time(calls));

  Measurement line = {.name = c.name,
                      .dtype = c.dtype,
                      .sizes = {{"n", c.columns}, {"count", c.count}},
                      .ms = ms[0],
                      .baseline = c.rhs > 0 ? vendor.solve_name() : vendor.factor_name(),
                      .baseline_ms = ms[1],
                      .copy_ms = ms[2],
                      .figures = {{"ratio", ratio}, {"first_call_ms", first_call.count()}}};
  if (single && ms[3] < ms[1]) {
    line.figures.emplace_back("batched_ms", ms[1]);
    line.baseline = single->factor_name();
    line.baseline_ms = ms[3];
  }
  if (c.rows != c.columns) line.sizes.emplace_back("m", c.rows);
  if (c.rhs > 0) line.sizes.emplace_back("rhs", c.rhs);
  harness.Report(line);
  return absl::OkStatus();
}

// Times Logdet or Rcond against the LU that they describe.
absl::Status MeasureBesideLu(Harness& harness, const std::string& name, DType dtype, int64_t count,
                             int64_t n) {
  Stream& stream = harness.stream();
  LINALGD_ASSIGN_OR_RETURN(const Buffer a, harness.Gaussian(dtype, {count, n, n}, 1));
  const auto factorize = [&] { return Factorization::Compute(stream, Method::kLu, a.view()); };
  LINALGD_ASSIGN_OR_RETURN(const auto lu, factorize());
  const auto ours = [&] {
    return name == "batched_logdet" ? lu->Logdet(stream) : lu->Rcond(stream);
  };
  LINALGD_ASSIGN_OR_RETURN(
      const std::vector<double> ms,
      harness.Time({{[&] { return ours().status(); }}, {[&] { return factorize().status(); }}}));
  harness.Report({.name = name,
                  .dtype = dtype,
                  .sizes = {{"n", n}, {"count", count}},
                  .ms = ms[0],
                  .baseline = "our LU",
                  .baseline_ms = ms[1]});
  return absl::OkStatus();
}

int64_t FullCount(int64_t rows, int64_t columns) {
  return std::clamp<int64_t>((1 << 26) / (rows * columns), 1, 1 << 20);
}

void AddCases(const Harness& harness, Method method, DType dtype, std::vector<Case>& cases) {
  const std::string name = absl::StrCat("batched_", Name(method));
  for (const int64_t n : harness.Sizes(
           {3, 4, 5, 6, 8, 12, 13, 16, 24, 32, 33, 48, 64, 65, 96, 100, 128, 200, 256, 512})) {
    cases.push_back({name, method, dtype, FullCount(n, n), n, n});
  }
  for (const int64_t n : harness.Sizes({5, 13, 32, 33, 65, 100, 128, 200, 256, 512})) {
    for (const int64_t count : {1, 2, 8, 140}) {
      cases.push_back({name + "_few", method, dtype, count, n, n});
    }
  }
  if (!RowOf(method).square) {
    for (const auto& [m, n] : {std::pair{16, 4}, {32, 8}, {100, 8}, {256, 32}, {1000, 16}}) {
      cases.push_back({name + "_tall", method, dtype, FullCount(m, n), m, n});
      cases.push_back({"batched_least_squares", method, dtype, FullCount(m, n), m, n, 1});
    }
    return;
  }
  for (const int64_t rhs : {1, 16}) {
    for (const int64_t n : harness.Sizes({4, 8, 16, 32, 64, 128, 256, 512})) {
      cases.push_back({name + "_solve", method, dtype, FullCount(n, std::max(n, rhs)), n, n, rhs});
    }
  }
}

}  // namespace

absl::Status RunBatchedCases(Harness& harness) {
  std::vector<Case> cases;
  for (const MethodRow& method : kMethods) {
    if (method.triangles.empty() || method.triangular) continue;
    for (const DType dtype : MeasuredDTypes()) AddCases(harness, method.kind, dtype, cases);
  }
  absl::Status outcome;
  for (const Case& c : cases) {
    if (!harness.Wants(c.name, c.dtype, c.columns)) continue;
    outcome.Update(WithContext(
        absl::StrCat(c.name, " ", c.dtype.name(), " ", ToString({c.count, c.rows, c.columns})),
        VisitReal(c.dtype, [&]<typename T>(T) { return Measure<T>(harness, c); })));
  }
  for (const std::string name : {"batched_logdet", "batched_rcond"}) {
    for (const DType dtype : MeasuredDTypes()) {
      for (const int64_t n : harness.Sizes({4, 8, 16, 32, 64})) {
        if (!harness.Wants(name, dtype, n)) continue;
        outcome.Update(
            WithContext(name, MeasureBesideLu(harness, name, dtype, FullCount(n, n), n)));
      }
    }
  }
  return outcome;
}

}  // namespace linalgd::bench
