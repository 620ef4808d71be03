#include "core/bench/cases/complex_cases.h"

#include <algorithm>
#include <string>
#include <vector>

#include "core/array/status_macros.h"
#include "core/cuda/ops/matrix_batch.h"
#include "core/cuda/vendor/vendor.h"
#include "core/linalg/calculation.h"
#include "core/linalg/complex.h"
#include "core/linalg/factorization.h"
#include "core/ops/elementwise.h"

namespace linalgd::bench {
namespace {

using core::Buffer;
using core::Calculation;
using core::Factorization;
using core::MutableView;
using core::View;

View Gaussian(Harness& harness, Calculation& c, const ArrayType& type, uint64_t seed) {
  const MutableView x = c.New(type);
  c.Do([&](core::Stream& stream) {
    const MutableView parts = core::AsRealColumns(x);
    LINALGD_ASSIGN_OR_RETURN(const Buffer numbers,
                             harness.Gaussian(parts.dtype, parts.shape(), seed));
    return core::Copy(stream, numbers.view(), parts);
  });
  return x;
}

// Gaussian matrices G, which pivot, or for Cholesky G G^H + n I.
View Input(Harness& harness, Calculation& c, Method method, const ArrayType& type) {
  View g = Gaussian(harness, c, type, 1);
  if (method == Method::kLu) return g;
  const MutableView a = c.Matmul(g, Transposed(c.Conjugated(g)));
  c.MapInto(MapKind::kAdd, {DiagonalRows(a), c.Constant(a.dtype, type.shape[1])}, DiagonalRows(a));
  return a;
}

// LAPACK's |b - A x| / (|A| |x| eps), in 1-norms, of the worst matrix.
absl::StatusOr<double> SolveRatio(Harness& harness, Method method, const View& a) {
  core::Stream& stream = harness.stream();
  Calculation c(stream);
  const View b = Gaussian(harness, c, {a.dtype, {a.shape()[0], a.shape()[1], 1}}, 2);
  LINALGD_RETURN_IF_ERROR(c.status());
  LINALGD_ASSIGN_OR_RETURN(const auto factors, Factorization::Compute(stream, method, a));
  LINALGD_ASSIGN_OR_RETURN(const Buffer x, factors->Solve(stream, b));
  const auto norm = [&](const View& m) {
    return c.Reduce(ReduceKind::kMax, c.Reduce(ReduceKind::kSum, c.Map(MapKind::kAbs, {m}), {1}),
                    {2});
  };
  const View residual = c.Map(MapKind::kSubtract, {b, c.Matmul(a, x.view())});
  const View ratios = c.Map(MapKind::kDivide,
                            {norm(residual), c.Map(MapKind::kMultiply, {norm(a), norm(x.view())})});
  LINALGD_RETURN_IF_ERROR(c.status());
  LINALGD_ASSIGN_OR_RETURN(const double worst, harness.MaxAbs(ratios));
  return worst / a.dtype.epsilon();
}

template <typename T>
absl::Status Measure(Harness& harness, const std::string& name, Method method, DType dtype, int n) {
  core::Stream& stream = harness.stream();
  const int count = std::clamp((1 << 26) / (n * n), 1, 1 << 20);
  Calculation c(stream);
  const View a = Input(harness, c, method, {dtype, {count, n, n}});
  // The vendor works in place, on column-major matrices and a list of pointers made beforehand.
  const MutableView copy = c.New(a.type());
  const MutableView pivots = c.New({DType::kI32, {count, n}});
  const MutableView info = c.New({DType::kI32, {count}});
  LINALGD_RETURN_IF_ERROR(c.status());
  LINALGD_ASSIGN_OR_RETURN(const core::Memory list, stream.Allocate(count * sizeof(T*)));
  LINALGD_RETURN_IF_CUDA_ERROR(core::kernels::MatrixBatch<T>::ListPointers(
      harness.queue(), reinterpret_cast<T*>(copy.data()), int64_t{n} * n, count, list.as<T*>()));
  LINALGD_ASSIGN_OR_RETURN(const double ratio, SolveRatio(harness, method, a));
  if (!(ratio < 30)) return absl::InternalError(absl::StrCat("the solve ratio is ", ratio));

  const auto integers = [](const MutableView& x) { return reinterpret_cast<int*>(x.data()); };
  const char* const routine = method == Method::kLu ? "getrfBatched" : "potrfBatched";
  const auto vendor = [&] {
    return method == Method::kLu
               ? core::VendorStatus(
                     core::Vendor<T>::kGetrfBatched(harness.blas(), n, list.as<T*>(), n,
                                                    integers(pivots), integers(info), count),
                     routine)
               : core::VendorStatus(
                     core::Vendor<T>::kPotrfBatched(harness.solver(), CUBLAS_FILL_MODE_LOWER, n,
                                                    list.as<T*>(), n, integers(info), count),
                     routine);
  };
  LINALGD_ASSIGN_OR_RETURN(
      const std::vector<double> ms,
      harness.Time({{[&] { return Factorization::Compute(stream, method, a).status(); }},
                    {vendor, [&] { return core::Copy(stream, Transposed(a), copy); }},
                    harness.DeviceCopy(a, copy)}));
  harness.Report({.name = name,
                  .dtype = dtype,
                  .sizes = {{"n", n}, {"count", count}},
                  .ms = ms[0],
                  .baseline = absl::StrCat(method == Method::kLu ? "cublas" : "cusolverDn",
                                           dtype == DType::kC64 ? "C" : "Z", routine),
                  .baseline_ms = ms[1],
                  .copy_ms = ms[2],
                  .figures = {{"ratio", ratio}}});
  return absl::OkStatus();
}

}  // namespace

absl::Status RunComplexCases(Harness& harness) {
  absl::Status outcome;
  for (const Method method : {Method::kLu, Method::kCholesky}) {
    const std::string name = absl::StrCat("batched_", Name(method));
    for (const DType dtype : {DType::kC64, DType::kC128}) {
      const auto measure = dtype == DType::kC64 ? Measure<cuComplex> : Measure<cuDoubleComplex>;
      for (const int64_t n : harness.Sizes({4, 8, 16, 32, 64})) {
        if (!harness.Wants(name, dtype, n)) continue;
        outcome.Update(WithContext(absl::StrCat(name, " ", dtype.name(), " ", n),
                                   measure(harness, name, method, dtype, static_cast<int>(n))));
      }
    }
  }
  return outcome;
}

}  // namespace linalgd::bench
