#include "core/array/op_rules.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/array/layout.h"
#include "core/array/status_macros.h"

namespace linalgd {
namespace {

absl::Status CheckFloat(const char* name, DType dtype) {
  if (dtype.is_float()) return absl::OkStatus();
  return InvalidArgument(name, " must be f16, bf16, f32 or f64, not ", dtype.name());
}

absl::Status CheckWideFloat(const char* name, DType dtype) {
  if (dtype.is_wide_float()) return absl::OkStatus();
  return InvalidArgument(name, " must be f32 or f64, not ", dtype.name());
}

absl::Status CheckSameDType(const char* first_name, DType first, const char* name, DType dtype) {
  if (dtype == first) return absl::OkStatus();
  return InvalidArgument(name, " must be ", first.name(), " like ", first_name, ", not ",
                         dtype.name(), "; copy it to cast");
}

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

absl::StatusOr<ArrayType> CheckedResult(DType dtype, Shape shape) {
  LINALGD_RETURN_IF_ERROR(WithContext("the result", CheckShape(shape)));
  LINALGD_RETURN_IF_ERROR(CheckElementLimit(shape));
  return ArrayType{dtype, std::move(shape)};
}

absl::StatusOr<DType> ResultDType(TypeRule rule, DType a, const std::optional<ArrayType>& b) {
  switch (rule) {
    case TypeRule::kSameFloat:
      LINALGD_RETURN_IF_ERROR(CheckFloat("a", a));
      if (b) LINALGD_RETURN_IF_ERROR(CheckSameDType("a", a, "b", b->dtype));
      return a;
  }
  std::abort();
}

// "a, b and c", with `last` for " and ".
std::string Listed(const std::vector<const char*>& names, const char* last) {
  if (names.size() == 1) return names[0];
  return absl::StrCat(absl::StrJoin(names.begin(), names.end() - 1, ", "), last, names.back());
}

// "lu or cholesky": the methods that have `property`.
std::string MethodsWith(bool MethodRow::* property) {
  std::vector<const char*> names;
  for (const MethodRow& row : kMethods) {
    if (row.*property) names.push_back(row.name);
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

absl::Status CheckNotWide(const FactorizationType& f) {
  if (f.rows() >= f.columns() || RowOf(f.method).spectral) return absl::OkStatus();
  return InvalidArgument("the factorized matrix needs at least as many rows as columns, but is ",
                         f.rows(), " x ", f.columns());
}

absl::Status CheckHasVectors(const FactorizationType& f) {
  if (!f.values_only) return absl::OkStatus();
  return InvalidArgument("this needs the vectors, but the ", Name(f.method), " has values only");
}

}  // namespace

const char* Name(Method method) { return RowOf(method).name; }

const char* Name(Part part) { return RowOf(part).name; }

absl::Status CheckElementLimit(const Shape& shape) {
  if (ElementCount(shape) <= kMaxElementsPerOp) return absl::OkStatus();
  return ResourceExhausted("shape ", ToString(shape), " has ", ElementCount(shape),
                           " elements, but the limit of one op is ", kMaxElementsPerOp);
}

absl::Status CheckScal(const ArrayType& x) { return CheckFloat("x", x.dtype); }

absl::Status CheckCopy(const ArrayType& source, const ArrayType& destination) {
  if (source.dtype != destination.dtype &&
      (source.dtype.is_opaque() || destination.dtype.is_opaque())) {
    return InvalidArgument(source.dtype.name(), " does not cast to ", destination.dtype.name());
  }
  LINALGD_RETURN_IF_ERROR(Layout::Contiguous(source.shape).BroadcastTo(destination.shape).status());
  return CheckElementLimit(destination.shape);
}

absl::Status CheckOutput(const ArrayType& result, const ArrayType& output) {
  LINALGD_RETURN_IF_ERROR(CheckSameDType("the result", result.dtype, "output", output.dtype));
  if (output.shape == result.shape) return absl::OkStatus();
  return InvalidArgument("output must have the result's shape ", ToString(result.shape), ", not ",
                         ToString(output.shape));
}

absl::Status CheckMapOutput(const ArrayType& result, const ArrayType& output) {
  LINALGD_RETURN_IF_ERROR(CheckSameDType("the result", result.dtype, "output", output.dtype));
  return WithContext("output", CheckCopy(result, output));
}

absl::StatusOr<ArrayType> MapResult(MapKind kind, const ArrayType& a,
                                    const std::optional<ArrayType>& b) {
  if (IsBinary(kind) != b.has_value()) {
    return InvalidArgument(b ? "this function takes one operand, but b came too"
                             : "this function takes two operands, but b is missing");
  }
  LINALGD_ASSIGN_OR_RETURN(const DType dtype, ResultDType(RowOf(kind).rule, a.dtype, b));
  if (!b) return CheckedResult(dtype, a.shape);
  LINALGD_ASSIGN_OR_RETURN(Shape shape, BroadcastShapes(a.shape, b->shape));
  return CheckedResult(dtype, std::move(shape));
}

absl::StatusOr<ArrayType> ReduceResult(ReduceKind kind, const ArrayType& x,
                                       std::optional<int64_t> axis) {
  LINALGD_RETURN_IF_ERROR(CheckFloat("x", x.dtype));
  LINALGD_RETURN_IF_ERROR(CheckElementLimit(x.shape));
  Shape kept;
  int64_t count = ElementCount(x.shape);
  if (axis) {
    LINALGD_ASSIGN_OR_RETURN(const int reduced, ResolveAxis(*axis, x.shape));
    count = x.shape[reduced];
    kept = x.shape;
    kept.erase(kept.begin() + reduced);
  }
  if (count == 0 && !RowOf(kind).zero_if_empty) {
    return InvalidArgument("x needs at least one element to reduce, but has shape ",
                           ToString(x.shape));
  }
  return CheckedResult(x.dtype, std::move(kept));
}

absl::StatusOr<ArrayType> MatmulResult(const ArrayType& a, const ArrayType& b) {
  LINALGD_RETURN_IF_ERROR(CheckWideFloat("a", a.dtype));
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
  LINALGD_RETURN_IF_ERROR(CheckFlops(2.0 * ElementCount(result.shape) * a.shape.back()));
  return result;
}

absl::StatusOr<FactorizationType> FactorizeResult(Method method, const ArrayType& a,
                                                  const FactorizeOptions& options) {
  LINALGD_RETURN_IF_ERROR(CheckWideFloat("a", a.dtype));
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
  if (options.values_only && !RowOf(method).spectral) {
    return InvalidArgument("values_only is for ", MethodsWith(&MethodRow::spectral),
                           " only, not for ", Name(method));
  }
  if (RowOf(method).spectral && std::min(f.rows(), f.columns()) > kMaxSpectralOrder) {
    return ResourceExhausted("a is ", f.rows(), " x ", f.columns(), ", but the limit of ",
                             Name(method), " is ", kMaxSpectralOrder, " values");
  }
  LINALGD_RETURN_IF_ERROR(CheckMatrixSize("a", f.rows(), f.columns()));
  LINALGD_RETURN_IF_ERROR(CheckElementLimit(a.shape));
  LINALGD_RETURN_IF_ERROR(CheckElementLimit(f.batch()));
  LINALGD_RETURN_IF_ERROR(
      CheckFlops(2.0 * ElementCount(a.shape) * std::min(f.rows(), f.columns())));
  return f;
}

absl::StatusOr<ArrayType> SolveResult(const FactorizationType& f, const ArrayType& b,
                                      const SolveOptions& options) {
  LINALGD_RETURN_IF_ERROR(CheckSameDType("the factorization", f.input.dtype, "b", b.dtype));
  LINALGD_RETURN_IF_ERROR(CheckNotWide(f));
  LINALGD_RETURN_IF_ERROR(CheckHasVectors(f));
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
  if (options.transpose) std::swap(equations, unknowns);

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
    LINALGD_RETURN_IF_ERROR(CheckFlops(4.0 * count * std::min(f.rows(), f.columns())));
  }
  return ArrayType{b.dtype, Concat(Concat(*batch, {unknowns}), sides)};
}

double DefaultTolerance(const FactorizationType& f) {
  const auto longest = static_cast<double>(std::max(f.rows(), f.columns()));
  const double errors =
      RowOf(f.method).spectral ? 2 * longest : 16 * std::sqrt(static_cast<double>(f.rows()));
  return errors * f.input.dtype.epsilon();
}

absl::StatusOr<ArrayType> ExtractResult(const FactorizationType& f, Part part) {
  LINALGD_RETURN_IF_ERROR(CheckHasPart(f.method, part));
  const int64_t steps = std::min(f.rows(), f.columns());
  if (RowOf(part).shape != PartShape::kValues) LINALGD_RETURN_IF_ERROR(CheckHasVectors(f));
  switch (RowOf(part).shape) {
    case PartShape::kValues:
      return ArrayType{f.input.dtype, Concat(f.batch(), {steps})};
    case PartShape::kLeft:
      return ArrayType{f.input.dtype, Concat(f.batch(), {f.rows(), steps})};
    case PartShape::kRight:
      return ArrayType{f.input.dtype, Concat(f.batch(), {steps, f.columns()})};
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
  LINALGD_RETURN_IF_ERROR(CheckNotWide(f));
  return ArrayType{f.input.dtype, f.batch()};
}

}  // namespace linalgd
