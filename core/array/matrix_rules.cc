// The rules of op_rules.h for products and factorizations.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/array/layout.h"
#include "core/array/op_rules.h"
#include "core/array/status_macros.h"
#include "core/array/type_rule.h"

namespace linalgd {
namespace {

// A GPU takes the matrices of an eig one by one, however small they are.
constexpr int64_t kMaxEigCount = 1 << 16;

absl::Status CheckFlops(double flops) {
  if (flops <= kMaxFlopsPerOp) return absl::OkStatus();
  return ResourceExhausted("this needs ", flops, " flops, but the limit of one op is ",
                           kMaxFlopsPerOp, "; split it");
}

absl::Status CheckMatrixSize(const char* name, int64_t rows, int64_t columns) {
  if (std::max(rows, columns) <= kMaxMatrixElements && rows * columns <= kMaxMatrixElements) {
    return absl::OkStatus();
  }
  return ResourceExhausted(name, " is ", rows, " x ", columns, ", but the limit of one matrix is ",
                           kMaxMatrixElements, " elements (46340 x 46340)");
}

// "a, b and c", with `last` for " and ".
std::string Listed(const std::vector<const char*>& names, const char* last) {
  if (names.size() == 1) return names[0];
  return absl::StrCat(absl::StrJoin(names.begin(), names.end() - 1, ", "), last, names.back());
}

// "lu or cholesky": the methods for general matrices that have `property`.
std::string MethodsWith(bool MethodRow::* property) {
  std::vector<const char*> names;
  for (const MethodRow& row : kMethods) {
    if (row.*property && !row.triangular) names.push_back(row.name);
  }
  return Listed(names, " or ");
}

bool Contains(std::span<const Part> parts, Part part) {
  return std::find(parts.begin(), parts.end(), part) != parts.end();
}

absl::Status CheckHasPart(Method method, Part part) {
  const std::span<const Part> parts = RowOf(method).parts;
  if (Contains(parts, part)) return absl::OkStatus();
  std::vector<const char*> names;
  for (const Part own : parts) names.push_back(Name(own));
  return InvalidArgument(Name(method), parts.size() == 1 ? " has only " : " has ",
                         Listed(names, " and "), ", not ", Name(part));
}

absl::Status CheckSolves(const FactorizationType& f) {
  if (!RowOf(f.method).solves) {
    return InvalidArgument("this needs ", MethodsWith(&MethodRow::solves), ", not ",
                           Name(f.method));
  }
  if (f.rows() >= f.columns() || RowOf(f.method).spectral) return absl::OkStatus();
  return InvalidArgument("the factorized matrix needs at least as many rows as columns, but is ",
                         f.rows(), " x ", f.columns());
}

absl::Status CheckHasVectors(const FactorizationType& f) {
  if (!f.values_only) return absl::OkStatus();
  return InvalidArgument("this needs the vectors, but the ", Name(f.method), " has values only");
}

// The real flops in one of `dtype`.
double FlopWeight(DType dtype) { return dtype.is_complex() ? 4 : 1; }

// For an operand that changes the Cholesky factorization `f`, and has `axes` for each matrix. The
// first of those is `rows` long.
absl::Status CheckChange(const FactorizationType& f, const char* name, const ArrayType& x, int axes,
                         int64_t rows) {
  if (f.method != Method::kCholesky) {
    return InvalidArgument("this needs cholesky, not ", Name(f.method));
  }
  LINALGD_RETURN_IF_ERROR(CheckSameDType("the factorization", f.input.dtype, name, x.dtype));
  if (std::ssize(x.shape) < axes || x.shape[x.shape.size() - axes] != rows) {
    return InvalidArgument(name, " must have shape [..., ", rows, axes == 1 ? "]" : ", k]",
                           ", not ", ToString(x.shape));
  }
  return WithContext(absl::StrCat("the batch of ", name),
                     Layout::Contiguous(DropLast(x.shape, axes)).BroadcastTo(f.batch()).status());
}

}  // namespace

absl::StatusOr<ArrayType> MatmulResult(const ArrayType& a, const ArrayType& b) {
  LINALGD_RETURN_IF_ERROR(ResultDType({TypeRule::kAnyNumber}, "a", a.dtype).status());
  LINALGD_RETURN_IF_ERROR(CheckSameDType("a", a.dtype, "b", b.dtype));
  const int a_axes = std::min<int>(a.shape.size(), 2);
  const int b_axes = std::min<int>(b.shape.size(), 2);
  if (a_axes == 0 || b_axes == 0 || a.shape.back() != b.shape[b.shape.size() - b_axes]) {
    return InvalidArgument("a needs as many columns as b has rows, but their shapes are ",
                           ToString(a.shape), " and ", ToString(b.shape));
  }
  LINALGD_ASSIGN_OR_RETURN(Shape shape,
                           BroadcastShapes(DropLast(a.shape, a_axes), DropLast(b.shape, b_axes)));
  const int64_t rows = a_axes == 2 ? a.shape[a.shape.size() - 2] : 1;
  const int64_t columns = b_axes == 2 ? b.shape.back() : 1;
  if (a_axes == 2) shape.push_back(rows);
  if (b_axes == 2) shape.push_back(columns);
  LINALGD_ASSIGN_OR_RETURN(ArrayType result, CheckedResult(a.dtype, std::move(shape)));
  const int64_t longest = std::max({rows, columns, a.shape.back()});
  if (longest > kMaxMatrixElements) {
    return ResourceExhausted("a matrix has an extent of ", longest, ", but the limit is ",
                             kMaxMatrixElements);
  }
  // No matrix unit takes integers, so their multiply-adds count for as long as they take.
  const double flops = a.dtype.is_float() ? 2 : a.dtype.is_complex() ? 8 : 200;
  LINALGD_RETURN_IF_ERROR(CheckFlops(flops * ElementCount(result.shape) * a.shape.back()));
  return result;
}

absl::StatusOr<FactorizationType> FactorizeResult(Method method, const ArrayType& a,
                                                  const FactorizeOptions& options) {
  LINALGD_RETURN_IF_ERROR(ResultDType({TypeRule::kFactorizable}, "a", a.dtype).status());
  if (a.shape.size() < 2) {
    return InvalidArgument("a must be a matrix or a batch [..., m, n], not ", ToString(a.shape));
  }
  FactorizationType f{method, a, options.values_only};
  if (RowOf(method).square && f.rows() != f.columns()) {
    return InvalidArgument("a must be square for ", Name(method), ", but is ", f.rows(), " x ",
                           f.columns());
  }
  if (options.tolerance && !RowOf(method).takes_tolerance) {
    return InvalidArgument("tolerance is for ", MethodsWith(&MethodRow::takes_tolerance),
                           " only, not for ", Name(method));
  }
  if (options.tolerance && !(*options.tolerance >= 0 && *options.tolerance < 1)) {
    return InvalidArgument("tolerance must be at least 0 and below 1, not ", *options.tolerance);
  }
  if (options.values_only && !RowOf(method).takes_values_only) {
    return InvalidArgument("values_only is for ", MethodsWith(&MethodRow::takes_values_only),
                           " only, not for ", Name(method));
  }
  if (options.from_triangle && !RowOf(method).takes_from_triangle) {
    return InvalidArgument("a triangle makes cholesky, lower or upper, not ", Name(method));
  }
  if (RowOf(method).takes_values_only && std::min(f.rows(), f.columns()) > kMaxSpectralOrder) {
    return ResourceExhausted("a is ", f.rows(), " x ", f.columns(), ", but the limit of ",
                             Name(method), " is ", kMaxSpectralOrder, " values");
  }
  if (method == Method::kEig && ElementCount(f.batch()) > kMaxEigCount) {
    return ResourceExhausted("a has ", ElementCount(f.batch()),
                             " matrices, but the limit of eig is ", kMaxEigCount, "; split it");
  }
  LINALGD_RETURN_IF_ERROR(CheckMatrixSize("a", f.rows(), f.columns()));
  LINALGD_RETURN_IF_ERROR(CheckElementLimit(a.shape));
  LINALGD_RETURN_IF_ERROR(CheckElementLimit(f.batch()));
  if (options.from_triangle || RowOf(method).triangular) return f;
  LINALGD_RETURN_IF_ERROR(CheckFlops(2 * FlopWeight(a.dtype) * ElementCount(a.shape) *
                                     std::min(f.rows(), f.columns())));
  return f;
}

absl::StatusOr<ArrayType> SolveResult(const FactorizationType& f, const ArrayType& b,
                                      const SolveOptions& options) {
  LINALGD_RETURN_IF_ERROR(CheckSameDType("the factorization", f.input.dtype, "b", b.dtype));
  LINALGD_RETURN_IF_ERROR(CheckSolves(f));
  LINALGD_RETURN_IF_ERROR(CheckHasVectors(f));
  if (options.transpose && options.adjoint) {
    return InvalidArgument("set transpose or adjoint, not both");
  }
  int64_t equations = f.rows();
  int64_t unknowns = f.columns();
  if (options.factor) {
    LINALGD_RETURN_IF_ERROR(CheckHasPart(f.method, *options.factor));
    if (!Contains(RowOf(f.method).triangles, *options.factor)) {
      return InvalidArgument("factor must be triangular (L, U or R), not ", Name(*options.factor),
                             RowOf(f.method).spectral ? absl::StrCat(" of ", Name(f.method)) : "");
    }
    equations = unknowns;
  }
  if (options.transpose || options.adjoint) std::swap(equations, unknowns);

  const bool vectors = HoldsVectors(b, options);
  const int axes = vectors ? 1 : 2;
  if (std::ssize(b.shape) < axes || b.shape[b.shape.size() - axes] != equations) {
    return InvalidArgument("b must have shape [..., ", equations, vectors ? "]" : ", k]", ", not ",
                           ToString(b.shape));
  }
  absl::StatusOr<Shape> batch = BroadcastShapes(f.batch(), DropLast(b.shape, axes));
  LINALGD_RETURN_IF_ERROR(WithContext("the batches of the factorization and b", batch.status()));
  const int64_t longest = std::max(f.rows(), f.columns());
  const Shape sides = vectors ? Shape{} : Shape{b.shape.back()};
  LINALGD_ASSIGN_OR_RETURN(const ArrayType work,
                           CheckedResult(b.dtype, Concat(Concat(*batch, {longest}), sides)));
  if (const int64_t count = ElementCount(work.shape); count > 0) {
    LINALGD_RETURN_IF_ERROR(
        CheckMatrixSize("b", longest, count / ElementCount(f.batch()) / longest));
    LINALGD_RETURN_IF_ERROR(
        CheckFlops(4 * FlopWeight(b.dtype) * count * std::min(f.rows(), f.columns())));
  }
  return ArrayType{b.dtype, Concat(Concat(*batch, {unknowns}), sides)};
}

absl::StatusOr<FactorizationType> UpdateResult(const FactorizationType& f, const ArrayType& v,
                                               const UpdateOptions& options) {
  const int axes = HoldsVectors(v, {.vectors = options.vectors}) ? 1 : 2;
  LINALGD_RETURN_IF_ERROR(CheckChange(f, "v", v, axes, f.rows()));
  const int64_t n = f.rows();
  const int64_t k = RankOfUpdate(v, options);
  LINALGD_RETURN_IF_ERROR(CheckMatrixSize("the factor beside v", n, n + k));
  LINALGD_RETURN_IF_ERROR(CheckedResult(v.dtype, Concat(f.batch(), {n, n + k})).status());
  LINALGD_RETURN_IF_ERROR(CheckFlops(2 * FlopWeight(v.dtype) * ElementCount(f.input.shape) *
                                     (k + std::min(n, kOrderPerUpdate * k))));
  return f;
}

absl::StatusOr<FactorizationType> AppendResult(const FactorizationType& f, const ArrayType& columns,
                                               const ArrayType& corner) {
  LINALGD_RETURN_IF_ERROR(CheckChange(f, "columns", columns, 2, f.rows()));
  const int64_t k = columns.shape.back();
  if (corner.shape.size() < 2 || corner.shape.back() != k ||
      corner.shape[corner.shape.size() - 2] != k) {
    return InvalidArgument("corner must have shape [..., ", k, ", ", k, "], not ",
                           ToString(corner.shape));
  }
  LINALGD_RETURN_IF_ERROR(CheckChange(f, "corner", corner, 2, k));
  const int64_t order = f.rows() + k;
  LINALGD_RETURN_IF_ERROR(CheckMatrixSize("the result", order, order));
  LINALGD_ASSIGN_OR_RETURN(ArrayType grown,
                           CheckedResult(corner.dtype, Concat(f.batch(), {order, order})));
  LINALGD_RETURN_IF_ERROR(CheckFlops(2 * FlopWeight(grown.dtype) * ElementCount(grown.shape) * k));
  return FactorizationType{f.method, std::move(grown)};
}

double DefaultTolerance(const FactorizationType& f) {
  const auto root = [](int64_t count) { return 16 * std::sqrt(static_cast<double>(count)); };
  const int64_t longest = std::max(f.rows(), f.columns());
  // NumPy's 2 * longest alone would drop a tenth of the largest value from a million rows of f32.
  const double errors =
      RowOf(f.method).spectral
          ? std::min(2.0 * longest, 2.0 * std::min(f.rows(), f.columns()) + root(longest))
          : root(f.rows());
  return errors * f.input.dtype.epsilon();
}

absl::StatusOr<ArrayType> ExtractResult(const FactorizationType& f, Part part) {
  LINALGD_RETURN_IF_ERROR(CheckHasPart(f.method, part));
  const int64_t steps = std::min(f.rows(), f.columns());
  if (RowOf(part).shape != PartShape::kValues) LINALGD_RETURN_IF_ERROR(CheckHasVectors(f));
  const bool complex = RowOf(f.method).complex_parts;
  const DType dtype = complex ? f.input.dtype.complex() : f.input.dtype;
  switch (RowOf(part).shape) {
    case PartShape::kValues:
      return ArrayType{complex ? dtype : dtype.real(), Concat(f.batch(), {steps})};
    case PartShape::kLeft:
      return ArrayType{dtype, Concat(f.batch(), {f.rows(), steps})};
    case PartShape::kRight:
      return ArrayType{dtype, Concat(f.batch(), {steps, f.columns()})};
    case PartShape::kRowOrder:
      return ArrayType{DType::kI64, Concat(f.batch(), {f.rows()})};
  }
  std::abort();
}

absl::StatusOr<ArrayType> LogdetResult(const FactorizationType& f) {
  if (!RowOf(f.method).has_logdet) {
    return InvalidArgument("this needs ", MethodsWith(&MethodRow::has_logdet), ", not ",
                           Name(f.method));
  }
  return CheckedResult(f.input.dtype, Concat({2}, f.batch()));
}

absl::StatusOr<ArrayType> RcondResult(const FactorizationType& f) {
  LINALGD_RETURN_IF_ERROR(CheckSolves(f));
  return ArrayType{f.input.dtype.real(), f.batch()};
}

}  // namespace linalgd
