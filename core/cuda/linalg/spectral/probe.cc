#include "core/cuda/linalg/spectral/probe.h"

#include <algorithm>
#include <cmath>
#include <list>

#include "core/array/status_macros.h"
#include "core/linalg/complex.h"
#include "core/ops/elementwise.h"
#include "core/ops/host_copy.h"
#include "core/ops/matmul.h"
#include "core/ops/random.h"
#include "core/ops/reduce.h"

namespace linalgd::core {
namespace {

constexpr double kWorst = 1e30;

// Arithmetic on columns [count, n, 1], whose results live as long as this does. After a failure it
// does nothing more.
class ColumnArithmetic {
 public:
  explicit ColumnArithmetic(Stream& stream) : stream_(stream) {}

  View Times(const View& a, const View& x) {
    return status_.ok() ? Keep(Matmul(stream_, a, x)) : x;
  }
  View AdjointTimes(const View& a, const View& x) {
    return status_.ok() ? Keep(Multiply(stream_, a.With(a.layout.Transposed()), true, x)) : x;
  }
  View As(DType dtype, const View& x) {
    return status_.ok() && x.dtype != dtype ? Keep(Clone(stream_, x, dtype)) : x;
  }
  View Apply(MapKind kind, const View& x, const View& y) {
    return status_.ok() ? Keep(Map(stream_, kind, x, y)) : x;
  }
  absl::StatusOr<std::vector<double>> Norms(const View& x) {
    LINALGD_RETURN_IF_ERROR(status_);
    LINALGD_ASSIGN_OR_RETURN(const Buffer norms, Reduce(stream_, ReduceKind::kNorm, x, 1));
    LINALGD_ASSIGN_OR_RETURN(const HostArray host, ToHost(stream_, norms.view()));
    return host.ToDoubles();
  }

 private:
  View Keep(absl::StatusOr<Buffer> result) {
    status_ = result.status();
    return result.ok() ? View(kept_.emplace_back(*std::move(result)).view()) : View();
  }

  Stream& stream_;
  absl::Status status_;
  std::list<Buffer> kept_;
};

}  // namespace

absl::StatusOr<std::vector<double>> Probe(Stream& stream, const Decomposition& d) {
  using enum MapKind;
  const int64_t count = d.a.shape()[0];
  const int64_t n = d.a.shape()[1];
  LINALGD_ASSIGN_OR_RETURN(const Buffer noise,
                           Random(stream, Distribution::kNormal, {d.a.dtype.real(), {n, 1}}, {}));
  const View values = d.values.With(Layout::Contiguous({count, n, 1}, d.values.layout.offset));
  ColumnArithmetic c(stream);
  const View x = c.As(d.a.dtype, noise.view());

  View product = c.Times(d.a, x);
  if (d.lower) {
    const Layout& at = d.a.layout;
    const View diagonal = d.a.With({at.offset, {count, n, 1}, {at.strides[0], n + 1, 1}});
    product = c.Apply(kAdd, c.Apply(kSubtract, product, c.Apply(kMultiply, diagonal, x)),
                      c.AdjointTimes(d.a, x));
  }
  const View along_v = c.AdjointTimes(d.v, x);
  const View residual = c.Apply(
      kSubtract, c.Times(d.u, c.Apply(kMultiply, c.As(d.a.dtype, values), along_v)), product);
  std::vector<View> errors = {residual, c.Apply(kSubtract, c.Times(d.v, along_v), x)};
  if (!d.lower) errors.push_back(c.Apply(kSubtract, c.Times(d.u, c.AdjointTimes(d.u, x)), x));

  // The Frobenius norm of A. That of x is about the root of n.
  LINALGD_ASSIGN_OR_RETURN(const std::vector<double> sizes, c.Norms(values));
  const double unit = std::sqrt(n) * n * d.a.dtype.epsilon();
  std::vector<double> worst(count);
  for (size_t e = 0; e < errors.size(); ++e) {
    LINALGD_ASSIGN_OR_RETURN(const std::vector<double> norms, c.Norms(errors[e]));
    for (int64_t i = 0; i < count; ++i) {
      const double ratio = norms[i] / unit / (e == 0 ? std::max(sizes[i], 1.0) : 1);
      worst[i] = std::max(worst[i], std::fmin(ratio, kWorst));
    }
  }
  return worst;
}

}  // namespace linalgd::core
