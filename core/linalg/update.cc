// From the Cholesky factor L of A, that of A + V V^H, of A - V V^H, or of A with more rows.
//
// For one vector, with p = L^-1 v, the new factor is L times that of I + p p^H or I - p p^H, as in
// Gill, Golub, Murray and Saunders. The latter has rank one below its diagonal, so each row of the
// product is a running sum. The sums go the way of the rotations that they stand for: forward from
// v for an update, and backward from 0 for a downdate. The other ways lose digits as A's condition
// grows.

#include <algorithm>
#include <optional>
#include <utility>

#include "core/array/status_macros.h"
#include "core/linalg/calculation.h"
#include "core/linalg/complex.h"
#include "core/linalg/factorization.h"
#include "core/linalg/triangular.h"
#include "core/ops/expression.h"

namespace linalgd::core {
namespace {

using enum MapKind;

// L is changed in this many bands of rows, so that most of what is above its diagonal is left out.
constexpr int64_t kBands = 16;

// The operand `x` [..., rows, columns] as one matrix for each of the batch of `f`.
View OnePerMatrix(Calculation& c, const FactorizationType& f, const View& x) {
  const Shape each(x.shape().end() - 2, x.shape().end());
  const Shape flat = Concat({ElementCount(f.batch())}, each);
  const Layout all = *x.layout.BroadcastTo(Concat(f.batch(), each));
  const std::optional<Layout> layout = all.Reshaped(flat);
  return layout ? x.With(*layout) : View(c.Clone(x.With(all))).With(Layout::Contiguous(flat));
}

// L^-1 x.
MutableView Solved(Calculation& c, const View& l, const View& x) {
  MutableView p = c.Clone(x);
  c.Do([&](Stream& stream) { return TriangularSolve(stream, {l, /*lower=*/true}, p); });
  return p;
}

// Runs `method` on `a` [count, rows, columns]. Use the factors only if the calculation is OK.
Factors Factorize(Calculation& c, Method method, const View& a) {
  Factors f{method, a.dtype, a.shape()[0], a.shape()[1], a.shape()[2]};
  c.Do([&](Stream& stream) {
    LINALGD_RETURN_IF_ERROR(f.Allocate(stream));
    return stream.linalg().Factor(a, f);
  });
  return f;
}

template <typename Byte>
BasicView<Byte> Reversed(const BasicView<Byte>& rows) {
  return rows.With(rows.layout.Sliced(2, rows.shape()[2] - 1, rows.shape()[2], -1));
}

// From the sizes of p, f64 [count, 1, n]: the roots of the leading minors of I + p p^H, from that
// of order 0. The squares are scaled so that the first and the last both stay in range.
View RootsForUpdate(Calculation& c, const View& sizes) {
  const int64_t n = sizes.shape()[2];
  const MutableView terms = c.New({DType::kF64, {sizes.shape()[0], 1, n + 1}});
  c.Fill(Slice(terms, 2, 0, 1), 1);
  c.Copy(sizes, Slice(terms, 2, 1, n));
  const View scale = c.Map(kSqrt, {c.Reduce(ReduceKind::kMax, terms, {2})});
  c.MapInto(kDivide, {terms, scale}, terms);
  const View minors = c.RunningSums(c.Map(kMultiply, {terms, terms}));
  return c.Map(kMultiply, {c.Map(kSqrt, {minors}), scale});
}

// The same for I - p p^H. The minors are summed from the last, so that only it suffers
// cancellation.
View RootsForDowndate(Calculation& c, const View& sizes, const MutableView& info) {
  const int64_t n = sizes.shape()[2];
  const MutableView terms = c.New({DType::kF64, {sizes.shape()[0], 1, n + 1}});
  const MutableView squares = Slice(terms, 2, 0, n);
  c.MapInto(kMultiply, {sizes, sizes}, squares);
  const View one = c.Constant(DType::kF64, 1);
  const View used = c.RunningSums(squares);
  NoteFailedStep(c, c.Map(kLess, {used, one}), info);
  c.MapInto(kSubtract, {one, Slice(used, 2, n - 1, 1)}, Slice(terms, 2, n, 1));
  return Reversed(c.Map(kSqrt, {c.RunningSums(Reversed(terms))}));
}

// Rows [count, 1, n] that take L[i, j] to keep[j] L[i, j] + mix[j] sum[i, j]. The sum is that of
// L[i, m] weights[m] over m > j for a downdate. For an update it is over m < j, and starts at v[i].
struct Rotations {
  View weights;
  View keep;
  View mix;
  bool downdate;
};

// x = x a + y b in one pass, for rows `a` and `b`.
absl::Status Combine(Stream& stream, const MutableView& x, const View& a, const View& y,
                     const View& b) {
  using Node = Expression::Node;
  Expression sum;
  const auto input = [&](int place) { return sum.Add({Node::kInput, x.dtype, {place}}); };
  const int first = sum.Add({Node::kFunction, x.dtype, {input(0), input(1)}, kMultiply});
  const int second = sum.Add({Node::kFunction, x.dtype, {input(2), input(3)}, kMultiply});
  sum.Add({Node::kFunction, x.dtype, {first, second}, kAdd});
  const auto each = [&](const View& row) { return row.With(*row.layout.BroadcastTo(x.shape())); };
  return Evaluate(stream, sum, {x, each(a), y, each(b)}, x);
}

// `band` is some rows of L up to their last diagonal element, and `v` has the same rows.
absl::Status Rotate(Stream& stream, const Rotations& rotations, const View& v,
                    const MutableView& band) {
  const int64_t width = band.shape()[2];
  const auto in_order = [&](const View& rows) {
    const View part = Slice(rows, 2, 0, width);
    return rotations.downdate ? Reversed(part) : part;
  };
  const auto but_last = [&](const View& rows) { return Slice(in_order(rows), 2, 0, width - 1); };
  Calculation c(stream);
  const MutableView terms = c.New(band.type());
  c.Copy(rotations.downdate ? c.Constant(v.dtype, 0) : v, Slice(terms, 2, 0, 1));
  c.MapInto(kMultiply, {but_last(band), but_last(rotations.weights)},
            Slice(terms, 2, 1, width - 1));
  const View sums = in_order(c.RunningSums(terms));
  c.Do([&](Stream& s) {
    return Combine(s, band, Slice(rotations.keep, 2, 0, width), sums,
                   Slice(rotations.mix, 2, 0, width));
  });
  return c.status();
}

// Changes `f` by one vector [count, n, 1].
absl::Status Sweep(Stream& stream, const View& v, bool downdate, const Factors& f) {
  const int64_t n = f.rows;
  const MutableView l = f.packed_view();
  const DType wide = f.dtype.is_complex() ? DType::kC128 : DType::kF64;
  Calculation c(stream);
  const View p = Solved(c, l, v).With(Layout::Contiguous({f.count, 1, n}));
  const View sizes = c.Map(kAbs, {p}, wide);
  const View roots = downdate ? RootsForDowndate(c, sizes, InfoOf(f)) : RootsForUpdate(c, sizes);
  const View before = Slice(roots, 2, 0, n);
  const View after = Slice(roots, 2, 1, n);
  const View growth = c.Map(kDivide, {after, before});
  const View sines = c.Map(kDivide, {c.Conjugated(p), after}, wide);
  const Rotations rotations = {
      .weights = c.Map(kNegate, {p}),
      .keep = c.Clone(downdate ? growth : View(c.Map(kDivide, {before, after})), f.dtype),
      .mix = c.Clone(c.Map(kDivide, {sines, before}, wide), f.dtype),
      .downdate = downdate};
  // As a product, the diagonal keeps its sign and its digits.
  const View diagonal = c.Map(kMultiply, {DiagonalRows(l), growth}, wide);
  const int64_t height = std::max((n + kBands - 1) / kBands, kOrderPerUpdate);
  for (int64_t first = 0; first < n; first += height) {
    const int64_t rows = std::min(height, n - first);
    const MutableView band = Slice(Slice(l, 1, first, rows), 2, 0, first + rows);
    c.Do([&](Stream& s) { return Rotate(s, rotations, Slice(v, 1, first, rows), band); });
  }
  c.Copy(diagonal, DiagonalRows(l));
  return c.status();
}

// The QR of [L V]^T has the new factor as R^T, but for the signs of its columns. Each reflector
// meets one row of L^T, so no element of the diagonal shrinks.
void UpdateByQr(Calculation& c, const View& v, const Factors& f) {
  const MutableView l = f.packed_view();
  const MutableView both = c.New({f.dtype, {f.count, f.rows, f.rows + v.shape()[2]}});
  c.Copy(l, Slice(both, 2, 0, f.rows));
  c.Copy(v, Slice(both, 2, f.rows, v.shape()[2]));
  const Factors qr = Factorize(c, Method::kQr, Transposed(both));
  c.Do([&](Stream& stream) { return CopyTriangle(stream, Triangle{qr.top()}.Transposed(), l); });
  c.MapInto(kMultiply, {l, c.Conjugated(c.Map(kSign, {DiagonalRows(l)}))}, l);
  NoteFailures(c, InfoOf(qr), InfoOf(f));
}

// With P = L^-1 V, the new factor is L times that of I - P P^H.
void DowndateByCholesky(Calculation& c, const View& v, const Factors& f) {
  const MutableView l = f.packed_view();
  const View p = Solved(c, l, v);
  const MutableView rest = c.Matmul(c.Map(kNegate, {p}), Transposed(c.Conjugated(p)));
  c.MapInto(kAdd, {DiagonalRows(rest), c.Constant(f.dtype, 1)}, DiagonalRows(rest));
  const Factors m = Factorize(c, Method::kCholesky, rest);
  c.Do([&](Stream& stream) { return CopyTriangle(stream, {m.top(), /*lower=*/true}, rest); });
  c.Copy(c.Matmul(l, rest), l);
  NoteFailures(c, InfoOf(m), InfoOf(f));
}

// Changes `f`, which is row-major with zeros above its diagonal, by v [count, n, k].
void Change(Calculation& c, const View& v, bool downdate, const Factors& f) {
  const int64_t k = v.shape()[2];
  NoteNotFinite(c, v, InfoOf(f));
  if (f.rows > kOrderPerUpdate * k) {
    for (int64_t j = 0; j < k; ++j) {
      c.Do([&](Stream& stream) { return Sweep(stream, Slice(v, 2, j, 1), downdate, f); });
    }
  } else {
    (downdate ? DowndateByCholesky : UpdateByQr)(c, v, f);
  }
  c.Do([&](Stream& stream) { return MakeDiagonalsReal(stream, f.packed_view()); });
  NoteBadTriangle(c, f);
}

// Writes the last k rows of `f`, whose first are those of `old`. With X = L^-1 columns they are X^H
// and the factor of corner - X^H X.
void AppendRows(Calculation& c, const Factors& old, const View& columns, const View& corner,
                const Factors& f) {
  const int64_t n = old.rows;
  const int64_t k = f.rows - n;
  const MutableView rows = Slice(f.packed_view(), 1, n, k);
  View rest = corner;
  if (n > 0) {
    const View x = Solved(c, old.top(), columns);
    const View adjoint = Transposed(c.Conjugated(x));
    c.Copy(adjoint, Slice(rows, 2, 0, n));
    c.Fill(Slice(Slice(f.packed_view(), 1, 0, n), 2, n, k), 0);
    rest = c.Map(kSubtract, {corner, c.Matmul(adjoint, x)});
  }
  const Factors last = Factorize(c, Method::kCholesky, rest);
  c.Copy(last.packed_view(), Slice(rows, 2, n, k));
  const View step = InfoOf(last);
  const View has_step = c.Map(kGreater, {step, c.Constant(DType::kI32, 0)});
  const View shifted = c.Map(kAdd, {step, c.Constant(DType::kI32, n)});
  NoteFailures(c, c.Map(kWhere, {has_step, shifted, step}), InfoOf(f));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Factorization>> Factorization::Update(
    Stream& stream, const View& v, const UpdateOptions& options) const {
  LINALGD_ASSIGN_OR_RETURN(FactorizationType type, UpdateResult(type_, v.type(), options));
  Factors f = Factors::For(type);
  LINALGD_RETURN_IF_ERROR(f.Allocate(stream));
  {
    Calculation c(stream);
    c.Copy(InfoOf(factors_), InfoOf(f));
    if (ElementCount(type.input.shape) > 0) {
      c.Do([&](Stream& s) {
        return CopyTriangle(s, {factors_.top(), /*lower=*/true}, f.packed_view());
      });
      const bool vectors = HoldsVectors(v.type(), {.vectors = options.vectors});
      const View columns = vectors ? v.With(v.layout.WithNewAxis(v.layout.rank())) : v;
      if (v.layout.count() > 0) Change(c, OnePerMatrix(c, type, columns), options.downdate, f);
    }
    LINALGD_RETURN_IF_ERROR(c.status());
  }
  return Adopt(stream, std::move(type), std::move(f));
}

absl::StatusOr<std::unique_ptr<Factorization>> Factorization::Append(Stream& stream,
                                                                     const View& columns,
                                                                     const View& corner) const {
  LINALGD_ASSIGN_OR_RETURN(FactorizationType type,
                           AppendResult(type_, columns.type(), corner.type()));
  Factors f = Factors::For(type);
  f.column_major = factors_.column_major;
  LINALGD_RETURN_IF_ERROR(f.Allocate(stream));
  const int64_t n = factors_.rows;
  Calculation c(stream);
  c.Copy(InfoOf(factors_), InfoOf(f));
  c.Copy(factors_.packed_view(), Slice(Slice(f.packed_view(), 1, 0, n), 2, 0, n));
  if (f.count > 0 && f.rows > n) {
    const View each = n > 0 ? OnePerMatrix(c, type, columns) : columns;
    AppendRows(c, factors_, each, OnePerMatrix(c, type, corner), f);
  }
  LINALGD_RETURN_IF_ERROR(c.status());
  return Adopt(stream, std::move(type), std::move(f));
}

}  // namespace linalgd::core
