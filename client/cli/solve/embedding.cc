#include "client/cli/solve/embedding.h"

#include <complex>

#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

using Complex = std::complex<double>;

// Where the real part of element `index` lies, in split rows of `width`.
int64_t RealPlace(int64_t index, int64_t width) { return index + index / width * width; }

}  // namespace

absl::StatusOr<HostArray> EmbedMatrices(const HostArray& a) {
  const int64_t n = a.shape()[2];
  LINALGD_ASSIGN_OR_RETURN(HostArray real,
                           HostArray::Zeros(DType::kF64, {a.shape()[0], 2 * a.shape()[1], 2 * n}));
  const absl::Span<double> out = real.values<double>();
  int64_t index = 0;
  for (const Complex z : a.values<Complex>()) {
    const int64_t place = 2 * RealPlace(index++, n);
    out[place] = out[place + 2 * n + 1] = z.real();
    out[place + 1] = -z.imag();
    out[place + 2 * n] = z.imag();
  }
  return real;
}

absl::StatusOr<HostArray> SplitRows(const HostArray& b) {
  const int64_t k = b.shape()[2];
  LINALGD_ASSIGN_OR_RETURN(HostArray real,
                           HostArray::Zeros(DType::kF64, {b.shape()[0], 2 * b.shape()[1], k}));
  const absl::Span<double> out = real.values<double>();
  int64_t index = 0;
  for (const Complex z : b.values<Complex>()) {
    const int64_t place = RealPlace(index++, k);
    out[place] = z.real();
    out[place + k] = z.imag();
  }
  return real;
}

absl::StatusOr<HostArray> JoinRows(const HostArray& x) {
  const int64_t k = x.shape()[2];
  LINALGD_ASSIGN_OR_RETURN(HostArray joined,
                           HostArray::Zeros(DType::kC128, {x.shape()[0], x.shape()[1] / 2, k}));
  const absl::Span<const double> parts = x.values<double>();
  int64_t index = 0;
  for (Complex& z : joined.values<Complex>()) {
    const int64_t place = RealPlace(index++, k);
    z = {parts[place], parts[place + k]};
  }
  return joined;
}

}  // namespace linalgd::cli
