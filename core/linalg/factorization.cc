// Computing a factorization, the rules about failed matrices, and taking the factors apart.

#include "core/linalg/factorization.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/array/status_macros.h"
#include "core/linalg/complex.h"
#include "core/linalg/triangular.h"
#include "core/ops/deferred_checks.h"
#include "core/ops/elementwise.h"
#include "core/ops/expression.h"
#include "core/ops/host_copy.h"
#include "core/ops/reduce.h"

namespace linalgd::core {
namespace {

std::string DescribeFailure(Method method, int32_t info) {
  if (info != kInfoNotFinite) return AlgorithmOf(method).DescribeFailure(info);
  return "holds NaN or an infinity, or numbers too large or too small to factorize";
}

// `fault` is of the `info` of the unusable matrices.
absl::Status RefuseFailed(const FactorizationType& type, const Fault& fault) {
  const auto info = static_cast<int32_t>(fault.value);
  const std::string cause = absl::StrCat(DescribeFailure(type.method, info), " (info ", info, ")");
  if (type.batch().empty()) return FailedPrecondition("the matrix ", cause);
  return FailedPrecondition(fault.count, " of ", ElementCount(type.batch()),
                            " matrices failed; the first, matrix ", fault.place, " ", cause,
                            "; set allow_failed to get NaN for them");
}

// Of a float and a u32: NaN if the second is above `limit`, and else the first.
Expression NanAbove(uint32_t limit, DType dtype) {
  using Node = Expression::Node;
  Expression e;
  const int x = e.Add({Node::kInput, dtype, {0}});
  const int number = e.Add({Node::kInput, DType::kU32, {1}});
  const int above =
      e.Add({Node::kFunction, DType::kBool, {number, e.AddNumber(limit)}, MapKind::kGreater});
  const int nan = e.AddCast(e.AddNumber(std::numeric_limits<double>::quiet_NaN()), dtype);
  e.Add({Node::kFunction, dtype, {above, nan, x}, MapKind::kWhere});
  return e;
}

uint64_t NextId() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

absl::StatusOr<bool> IsAllZero(Stream& stream, const View& integers) {
  LINALGD_ASSIGN_OR_RETURN(const Buffer floats, Clone(stream, integers, DType::kF32));
  LINALGD_ASSIGN_OR_RETURN(const Buffer norm, Reduce(stream, ReduceKind::kNorm, floats.view()));
  LINALGD_ASSIGN_OR_RETURN(const HostArray value, ToHost(stream, norm.view()));
  return value.ToDoubles()[0] == 0;
}

}  // namespace

Factorization::Factorization(FactorizationType type, Factors factors)
    : type_(std::move(type)), factors_(std::move(factors)), id_(NextId()) {}

absl::StatusOr<std::unique_ptr<Factorization>> Factorization::Compute(
    Stream& stream, Method method, const View& a, const FactorizeOptions& options) {
  LINALGD_ASSIGN_OR_RETURN(FactorizationType type, FactorizeResult(method, a.type(), options));
  Factors factors = Factors::For(type);
  if (options.tolerance) factors.tolerance = *options.tolerance;
  LINALGD_RETURN_IF_ERROR(factors.Allocate(stream));
  if (a.layout.count() == 0) {
    const MutableView info{factors.info.data(), DType::kI32, Layout::Contiguous({factors.count})};
    LINALGD_RETURN_IF_ERROR(Fill(stream, info, 0));
  } else {
    const Shape flat = {factors.count, factors.rows, factors.columns};
    const std::optional<Layout> layout = a.layout.Reshaped(flat);
    std::optional<Buffer> held;
    if (!layout) {
      LINALGD_ASSIGN_OR_RETURN(held, Clone(stream, a));
    }
    const View matrices = layout ? a.With(*layout) : View(held->view(flat));
    LINALGD_RETURN_IF_ERROR(options.from_triangle
                                ? TakeTriangle(stream, matrices, factors)
                                : AlgorithmOf(method).Compute(stream, matrices, factors));
  }
  return std::unique_ptr<Factorization>(new Factorization(std::move(type), std::move(factors)));
}

absl::StatusOr<std::unique_ptr<Factorization>> Factorization::Adopt(Stream& stream,
                                                                    FactorizationType type,
                                                                    Factors factors) {
  if (ElementCount(type.input.shape) > 0) LINALGD_RETURN_IF_ERROR(stream.linalg().Adopt(factors));
  return std::unique_ptr<Factorization>(new Factorization(std::move(type), std::move(factors)));
}

absl::StatusOr<std::unique_ptr<Factorization>> Factorization::CopyOver(const Bridge& bridge) const {
  LINALGD_ASSIGN_OR_RETURN(Factors factors, factors_.CopyOver(bridge));
  return std::unique_ptr<Factorization>(new Factorization(type_, std::move(factors)));
}

View Factorization::Info() const {
  return {factors_.info.data(), DType::kI32, Layout::Contiguous(type_.batch())};
}

absl::Status Factorization::ForEachSlab(Stream& stream, int64_t elements_per_matrix,
                                        const SlabVisitor& visit) const {
  constexpr int64_t kSlabElements = 1 << 20;
  const int64_t step =
      std::max<int64_t>(kSlabElements / std::max<int64_t>(elements_per_matrix, 1), 1);
  for (int64_t first = 0; first < factors_.count; first += step) {
    const Layout slab = Layout::Contiguous({std::min(step, factors_.count - first)}, first);
    LINALGD_ASSIGN_OR_RETURN(const HostArray info, ToHost(stream, Info().With(slab)));
    LINALGD_RETURN_IF_ERROR(visit(first, info.values<int32_t>()));
  }
  return absl::OkStatus();
}

int32_t Factorization::HighestUsableInfo(Singular singular) const {
  const bool any_step = singular == Singular::kAccepted && algorithm().FactorizesSingular();
  return any_step ? std::numeric_limits<int32_t>::max() : 0;
}

absl::StatusOr<bool> Factorization::CheckFailures(Stream& stream, Singular singular,
                                                  bool allow_failed, DeferredChecks* checks) const {
  if (checks != nullptr && !none_failed_) {
    const int32_t highest = HighestUsableInfo(singular);
    if (!allow_failed && checks->IsNew(2 * id_ + (highest > 0 ? 1 : 0))) {
      LINALGD_RETURN_IF_ERROR(
          checks->Require(stream, Info(), 0, highest, std::bind_front(RefuseFailed, type_)));
    }
    return allow_failed;
  }
  // Fetching the `info` of a million matrices takes longer than solving with them.
  constexpr int64_t kMostFetched = 8192;
  if (!none_failed_ && factors_.count > kMostFetched) {
    LINALGD_ASSIGN_OR_RETURN(none_failed_, IsAllZero(stream, Info()));
  }
  if (none_failed_) return false;
  bool none_failed = true;
  Fault unusable;
  const auto count = [&](int64_t first, absl::Span<const int32_t> info) {
    for (int64_t i = 0; i < std::ssize(info); ++i) {
      none_failed = none_failed && info[i] == 0;
      if (!IsUnusable(info[i], singular) || unusable.count++ > 0) continue;
      unusable = {.count = 1, .place = first + i, .value = info[i]};
    }
    return absl::OkStatus();
  };
  LINALGD_RETURN_IF_ERROR(ForEachSlab(stream, 1, count));
  none_failed_ = none_failed;
  if (unusable.count == 0 || allow_failed) return unusable.count > 0;
  return RefuseFailed(type_, unusable);
}

absl::Status Factorization::SetFailedToNan(Stream& stream, Singular singular, const MutableView& x,
                                           bool may_wait) const {
  if (x.dtype.is_complex()) {
    return SetFailedToNan(stream, singular,
                          AsRealColumns(x.With(x.layout.WithNewAxis(x.layout.rank()))), may_wait);
  }
  if (!may_wait) {
    // Without a sign, a negative one is larger than any other.
    const View info = {factors_.info.data(),
                       DType::kU32,
                       {0, x.shape(), Concat({1}, Shape(x.layout.rank() - 1, 0))}};
    return Evaluate(stream, NanAbove(HighestUsableInfo(singular), x.dtype), {x, info}, x);
  }
  return ForEachSlab(stream, 1, [&](int64_t first, absl::Span<const int32_t> info) {
    std::vector<double> scales;
    for (const int32_t value : info) {
      scales.push_back(IsUnusable(value, singular) ? std::numeric_limits<double>::quiet_NaN() : 1);
    }
    const int64_t count = std::ssize(info);
    const Shape shape = Concat({count}, Shape(x.layout.rank() - 1, 1));
    LINALGD_ASSIGN_OR_RETURN(const Buffer mask, FromDoubles(stream, {x.dtype, shape}, scales));
    const MutableView slab = x.With(x.layout.Sliced(0, first, count));
    return MapInto(stream, MapKind::kMultiply, slab, mask.view(), slab);
  });
}

absl::StatusOr<Buffer> Factorization::Extract(Stream& stream, Part part, bool allow_failed,
                                              DeferredChecks* checks) const {
  LINALGD_ASSIGN_OR_RETURN(const ArrayType type, ExtractResult(type_, part));
  LINALGD_ASSIGN_OR_RETURN(const bool any_failed,
                           CheckFailures(stream, Singular::kAccepted, allow_failed, checks));
  LINALGD_ASSIGN_OR_RETURN(Buffer result, Buffer::Uninitialized(stream, type));
  if (ElementCount(type.shape) == 0) return result;
  const Shape each(type.shape.begin() + std::ssize(type_.batch()), type.shape.end());
  const MutableView out = result.view(Concat({factors_.count}, each));
  const std::span<const Part> triangles = RowOf(type_.method).triangles;
  LINALGD_RETURN_IF_ERROR(
      std::ranges::count(triangles, part) > 0
          ? stream.linalg().CopyTriangle(algorithm().TriangleOf(factors_, part), out)
          : algorithm().Extract(stream, factors_, part, out));
  if (any_failed && !type.dtype.is_integer()) {
    LINALGD_RETURN_IF_ERROR(SetFailedToNan(stream, Singular::kAccepted, out, checks == nullptr));
  }
  return result;
}

}  // namespace linalgd::core
