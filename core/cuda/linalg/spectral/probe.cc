#include "core/cuda/linalg/spectral/probe.h"

#include <algorithm>
#include <cmath>

#include "core/array/status_macros.h"
#include "core/linalg/calculation.h"
#include "core/ops/host_copy.h"
#include "core/ops/random.h"

namespace linalgd::core {
namespace {

// The columns of each matrix whose norms judge it. One array has them all, so that one wait does.
enum Column { kInfo, kValues, kResidual, kLossInV, kLossInU };

}  // namespace

absl::StatusOr<std::vector<double>> Probe(Stream& stream, const Decomposition& d) {
  using enum MapKind;
  const DType dtype = d.a.dtype;
  const int64_t count = d.a.shape()[0];
  const int64_t n = d.a.shape()[1];
  const int64_t last = d.lower ? kLossInV : kLossInU;
  LINALGD_ASSIGN_OR_RETURN(const Buffer noise,
                           Random(stream, Distribution::kNormal, {dtype.real(), {1, n, 1}}, {}));
  Calculation c(stream);
  const View x = dtype.is_complex() ? c.Clone(noise.view(), dtype) : noise.view();
  // This counts on x being real.
  const auto adjoint_times_x = [&](const View& a) {
    return c.Conjugated(c.Matmul(Transposed(a), x));
  };
  const MutableView all = c.New({dtype, {last + 1, count, n, 1}});
  const auto column = [&](Column which) { return all.With(all.layout.Indexed(0, which)); };

  const MutableView product = c.Matmul(d.a, x);
  if (d.lower) {
    const View twice = c.Map(kMultiply, {Transposed(DiagonalRows(d.a)), x});
    c.MapInto(kSubtract, {product, twice}, product);
    c.MapInto(kAdd, {product, adjoint_times_x(d.a)}, product);
  }
  c.Copy(d.info.With(d.info.layout.WithNewAxis(1).WithNewAxis(2)), column(kInfo));
  c.Copy(d.values.With(d.values.layout.WithNewAxis(2)), column(kValues));
  const View along_v = adjoint_times_x(d.v);
  c.MapInto(kSubtract, {c.Matmul(d.u, c.Map(kMultiply, {column(kValues), along_v})), product},
            column(kResidual));
  c.MapInto(kSubtract, {c.Matmul(d.v, along_v), x}, column(kLossInV));
  if (!d.lower) c.MapInto(kSubtract, {c.Matmul(d.u, adjoint_times_x(d.u)), x}, column(kLossInU));
  const View on_device = c.Reduce(ReduceKind::kNorm, all, {2});
  LINALGD_RETURN_IF_ERROR(c.status());
  LINALGD_ASSIGN_OR_RETURN(const HostArray on_host, ToHost(stream, on_device));
  const std::vector<double> norms = on_host.ToDoubles();

  // The norm of the values is A's, and that of x is about the root of n.
  const double unit = std::sqrt(n) * n * dtype.epsilon();
  std::vector<double> worst(count);
  for (int64_t i = 0; i < count; ++i) {
    const auto norm = [&](int64_t which) { return norms[which * count + i]; };
    if (norm(kInfo) != 0) worst[i] = kWorstRatio;
    for (int64_t which = kResidual; which <= last; ++which) {
      const double size = which == kResidual ? std::max(norm(kValues), 1.0) : 1;
      worst[i] = std::max(worst[i], std::fmin(norm(which) / unit / size, kWorstRatio));
    }
  }
  return worst;
}

}  // namespace linalgd::core
