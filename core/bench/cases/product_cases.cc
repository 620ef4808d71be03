// "of_copy" is a product's rate as a part of a copy's, for reading each operand and writing the
// result once.

#include "core/bench/cases/product_cases.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/cuda/vendor/gemm.h"
#include "core/ops/elementwise.h"
#include "core/ops/matmul.h"

namespace linalgd::bench {
namespace {

using core::Buffer;
using core::MutableView;
using core::View;

// Of an operand.
constexpr int64_t kBytes = 256 << 20;

absl::Status VendorProduct(Harness& harness, const View& a, const View& b, const MutableView& c) {
  return VisitReal(c.dtype, [&]<typename T>(T) {
    return core::Gemm<T>(harness.blas(), 1, core::MatricesOf<const T>(a),
                         core::MatricesOf<const T>(b), 0, core::MatricesOf<T>(c),
                         core::BatchShapeOf(c), a.shape()[2]);
  });
}

// `source` holds Gaussian numbers, of which `a` and `b` are `read` different ones.
absl::Status Measure(Harness& harness, Measurement line, const View& source, const View& a,
                     const View& b, int64_t read) {
  core::Stream& stream = harness.stream();
  const ArrayType type = {a.dtype, {a.shape()[0], a.shape()[1], b.shape()[2]}};
  LINALGD_ASSIGN_OR_RETURN(const Buffer expected, Buffer::Zeros(stream, type));
  LINALGD_ASSIGN_OR_RETURN(const Buffer result, Buffer::Zeros(stream, type));
  const MutableView c = result.view();
  // A copy of this many elements moves as many bytes as the product.
  const int64_t copied = (read + ElementCount(type.shape)) / 2;
  LINALGD_ASSIGN_OR_RETURN(const Buffer copy, Buffer::Uninitialized(stream, {a.dtype, {copied}}));
  const std::vector<TimedCall> calls = {
      {[&] { return stream.products().Matmul(a, b, c); }},
      {[&] { return VendorProduct(harness, a, b, expected.view()); }},
      harness.DeviceCopy(source.With(Layout::Contiguous({copied})), copy.view())};

  LINALGD_RETURN_IF_ERROR(calls[1].run());
  LINALGD_ASSIGN_OR_RETURN(const double largest, harness.MaxAbs(expected.view()));
  const double tolerance = 8 * std::sqrt(a.shape()[2]) * a.dtype.epsilon() * largest;
  LINALGD_RETURN_IF_ERROR(core::Fill(stream, c, std::nan("")));
  LINALGD_RETURN_IF_ERROR(calls[0].run());
  LINALGD_RETURN_IF_ERROR(core::MapInto(stream, MapKind::kSubtract, c, expected.view(), c));
  LINALGD_ASSIGN_OR_RETURN(const double error, harness.MaxAbs(c));
  if (std::isnan(error) || error > tolerance) {
    return absl::InternalError(
        absl::StrCat(line.name, " of ", a.dtype.name(), ToString(a.shape()), " is off by ", error));
  }

  LINALGD_ASSIGN_OR_RETURN(const std::vector<double> ms, harness.Time(calls));
  line.ms = ms[0];
  line.baseline = type.shape[0] == 1 ? "gemm" : "gemmStridedBatched";
  line.baseline_ms = ms[1];
  line.copy_ms = ms[2];
  line.figures = {{"of_copy", ms[2] / ms[0]}};
  harness.Report(line);
  return absl::OkStatus();
}

// The first or the second of two operands, each at a multiple of 16 bytes.
View Operand(const View& source, int which, const Shape& shape) {
  return source.With(Layout::Contiguous(shape, which * source.layout.count() / 2));
}

absl::Status RunSmall(Harness& harness, const View& source, int64_t n) {
  const int64_t count = kBytes / source.dtype.size() / (n * n);
  const View a = Operand(source, 0, {count, n, n});
  const View b = Operand(source, 1, {count, n, n});
  const auto measure = [&](const char* name, const View& left, const View& right,
                           int64_t matrices) {
    if (!harness.Wants(name, source.dtype, n)) return absl::OkStatus();
    return Measure(harness, {name, source.dtype, {{"n", n}, {"count", count}}}, source, left, right,
                   matrices * n * n);
  };
  LINALGD_RETURN_IF_ERROR(measure("batched_matmul", a, b, 2 * count));
  LINALGD_RETURN_IF_ERROR(
      measure("batched_matmul_broadcast", a.With({0, a.shape(), {0, n, 1}}), b, count + 1));
  return measure("batched_matmul_transposed", a, b.With(b.layout.Transposed()), 2 * count);
}

absl::Status RunTall(Harness& harness, const View& source, int64_t n) {
  const int64_t rows = kBytes / source.dtype.size() / n;
  const View x = Operand(source, 0, {1, rows, n});
  const auto measure = [&](const char* name, const View& right, int64_t read) {
    if (!harness.Wants(name, source.dtype, n)) return absl::OkStatus();
    return Measure(harness, {name, source.dtype, {{"m", rows}, {"n", n}}}, source,
                   x.With(x.layout.Transposed()), right, read);
  };
  LINALGD_RETURN_IF_ERROR(measure("tall_gram", x, rows * n));
  return measure("tall_matmul", Operand(source, 1, x.shape()), 2 * rows * n);
}

}  // namespace

absl::Status RunProductCases(Harness& harness) {
  std::vector<int64_t> orders(31);
  std::iota(orders.begin(), orders.end(), 2);
  for (const DType dtype : {DType::kF32, DType::kF64}) {
    const auto wanted = [&](const char* name) { return harness.Wants(name, dtype); };
    if (std::ranges::none_of(kProductCases, wanted)) continue;
    LINALGD_ASSIGN_OR_RETURN(const Buffer source,
                             harness.Gaussian(dtype, {2 * kBytes / dtype.size()}, 1));
    for (const int64_t n : harness.Sizes(orders)) {
      if (n <= 32) LINALGD_RETURN_IF_ERROR(RunSmall(harness, source.view(), n));
    }
    for (const int64_t n : harness.Sizes({3, 8, 16, 32, 48, 64})) {
      if (n <= 64) LINALGD_RETURN_IF_ERROR(RunTall(harness, source.view(), n));
    }
  }
  return absl::OkStatus();
}

}  // namespace linalgd::bench
