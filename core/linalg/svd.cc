// The reduced singular value decomposition: A = U diag(S) VH. A back end does squares. A tall
// matrix goes through its QR first, and a wide one through that of its transpose.

#include <utility>

#include "core/array/status_macros.h"
#include "core/linalg/complex.h"
#include "core/linalg/spectral.h"
#include "core/ops/elementwise.h"

namespace linalgd::core {
namespace {

// Writes NaN into each matrix of `r` whose `info` is negative, which has no root.
absl::Status SpreadNotFinite(Stream& stream, const View& info, const MutableView& r) {
  LINALGD_ASSIGN_OR_RETURN(const Buffer marks, Clone(stream, info, r.dtype.real()));
  LINALGD_RETURN_IF_ERROR(MapInto(stream, MapKind::kSqrt, marks.view(), {}, marks.view()));
  LINALGD_RETURN_IF_ERROR(Scal(stream, marks.view(), 0));
  const MutableView parts = AsRealColumns(r);
  const MutableView corners = parts.With(parts.layout.Indexed(2, 0).Indexed(1, 0));
  return MapInto(stream, MapKind::kAdd, corners, marks.view(), corners);
}

// For a [count, m, n] with m > n. Its vectors go to `tall_vectors` [count, n, m] and
// `short_vectors` [count, n, n], which are those of `f`.
absl::Status ThroughQr(Stream& stream, const View& a, const MutableView& tall_vectors,
                       Memory& short_vectors, Factors& f) {
  const int64_t n = f.steps();
  Factors qr{Method::kQr, f.dtype, f.count, a.shape()[1], n};
  LINALGD_RETURN_IF_ERROR(qr.Allocate(stream));
  LINALGD_RETURN_IF_ERROR(stream.linalg().Factor(a, qr));

  Factors square{Method::kSvd, f.dtype, f.count, n, n};
  square.values_only = f.values_only;
  const auto exchange = [&] {
    std::swap(square.values, f.values);
    std::swap(square.info, f.info);
    std::swap(square.right, short_vectors);
  };
  exchange();
  LINALGD_RETURN_IF_ERROR(square.Allocate(stream));
  {
    LINALGD_ASSIGN_OR_RETURN(const Buffer r,
                             Buffer::Uninitialized(stream, {f.dtype, {f.count, n, n}}));
    LINALGD_RETURN_IF_ERROR(stream.linalg().CopyTriangle({qr.top()}, r.view()));
    LINALGD_RETURN_IF_ERROR(SpreadNotFinite(
        stream, {qr.info.data(), DType::kI32, Layout::Contiguous({f.count})}, r.view()));
    LINALGD_RETURN_IF_ERROR(stream.linalg().Factor(r.view(), square));
  }
  exchange();
  if (f.values_only) return absl::OkStatus();

  LINALGD_ASSIGN_OR_RETURN(const Buffer columns, Buffer::Zeros(stream, a.type()));
  const MutableView rows = columns.view().With(columns.view().layout.Transposed());
  LINALGD_RETURN_IF_ERROR(Copy(stream, square.left_view(), rows.With(rows.layout.Sliced(2, 0, n))));
  LINALGD_RETURN_IF_ERROR(ApplyQ(stream, qr, false, columns.view()));
  return Copy(stream, rows, tall_vectors);
}

class Svd final : public SpectralAlgorithm {
 public:
  FactorArrays Arrays(const Factors& f) const override {
    FactorArrays arrays = {{"values", &Factors::values, f.values_view().type()}};
    if (f.values_only) return arrays;
    arrays.push_back({"left", &Factors::left, f.left_view().type()});
    arrays.push_back({"right", &Factors::right, f.right_view().type()});
    return arrays;
  }

  absl::Status Compute(Stream& stream, const View& a, Factors& f) const override {
    if (f.rows == f.columns) return stream.linalg().Factor(a, f);
    if (f.rows > f.columns) return ThroughQr(stream, a, f.left_view(), f.right, f);
    return ThroughQr(stream, a.With(a.layout.Transposed()), f.right_view(), f.left, f);
  }

 private:
  View Left(const Factors& f) const override { return f.left_view(); }
};

}  // namespace

const Algorithm& SvdAlgorithm() {
  static const auto* const algorithm = new Svd();
  return *algorithm;
}

}  // namespace linalgd::core
