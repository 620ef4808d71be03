#include "client/cli/diagnosis.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <string>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/console.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

std::string Cause(Method method, int32_t info, const char* line) {
  if (info < 0) return "not finite: the matrix holds NaN or infinity, or its factors overflow";
  switch (method) {
    case Method::kLu:
      return absl::StrCat("singular: pivot ", info, " of its LU is zero");
    case Method::kCholesky:
      return absl::StrCat("not positive definite: its leading minor of order ", info,
                          " is not positive");
    case Method::kQr:
      return absl::StrCat("singular: ", line, " ", info, " is zero or depends on those before it");
    case Method::kLower:
    case Method::kUpper:
      return absl::StrCat("singular: element ", info, " of its diagonal is zero");
    case Method::kEigh:
    case Method::kSvd:
    case Method::kEig:
      return absl::StrCat("the iteration of its ", Name(method), " did not converge");
  }
  std::abort();
}

constexpr double kInfinity = std::numeric_limits<double>::infinity();

absl::StatusOr<Conditioning> FromValues(const Factorization& factorization) {
  const FactorizationType type{factorization.method(),
                               {factorization.dtype(), factorization.shape()}};
  const Part part = *std::ranges::find(RowOf(type.method).parts, PartShape::kValues,
                                       [](Part each) { return RowOf(each).shape; });
  LINALGD_ASSIGN_OR_RETURN(const Array array, factorization.Extract(part, /*allow_failed=*/true));
  LINALGD_ASSIGN_OR_RETURN(const HostArray host, array.Read());
  std::vector<double> sizes = host.ToDoubles();
  for (double& size : sizes) size = std::abs(size);
  const int64_t each = host.shape().back();
  const double tolerance = DefaultTolerance(type);

  Conditioning result;
  for (int64_t item = 0; item < ElementCount(type.batch()); ++item) {
    const absl::Span<const double> own = absl::MakeSpan(sizes).subspan(item * each, each);
    const double largest = own.empty() ? 0 : std::ranges::max(own);
    double condition = std::isnan(largest) ? kInfinity : 1;
    int64_t rank = 0;
    for (const double size : own) {
      if (!(size > tolerance * largest)) continue;
      ++rank;
      condition = std::max(condition, largest / size);
    }
    result.conditions.push_back(condition);
    result.ranks.push_back(rank);
  }
  return result;
}

}  // namespace

absl::Status CheckInfo(Method method, const std::vector<int32_t>& info, const char* line) {
  const auto failed = [](int32_t step) { return step != 0; };
  const auto first = std::find_if(info.begin(), info.end(), failed);
  if (first == info.end()) return absl::OkStatus();
  if (info.size() == 1) return FailedPrecondition(Cause(method, *first, line));
  return FailedPrecondition(std::count_if(first, info.end(), failed), " of ", info.size(),
                            " matrices failed; matrix ", first - info.begin() + 1, " is ",
                            Cause(method, *first, line));
}

absl::StatusOr<Conditioning> ConditioningOf(const Factorization& factorization) {
  if (RowOf(factorization.method()).spectral) return FromValues(factorization);
  LINALGD_ASSIGN_OR_RETURN(const Array rcond, factorization.Rcond());
  LINALGD_ASSIGN_OR_RETURN(const HostArray values, rcond.Read());
  Conditioning result{.conditions = values.ToDoubles()};
  for (double& value : result.conditions) value = value > 0 ? std::max(1.0, 1 / value) : kInfinity;
  return result;
}

std::string DescribeRanks(const std::vector<int64_t>& ranks, const FactorizationType& type,
                          double tolerance) {
  constexpr size_t kMostListed = 8;
  const int64_t full = std::min(type.rows(), type.columns());
  const auto [lowest, highest] = std::ranges::minmax(ranks);
  std::string text;
  if (lowest == highest) {
    text = absl::StrCat("rank ", lowest, " of ", full);
  } else if (ranks.size() <= kMostListed) {
    text = absl::StrCat("ranks ", absl::StrJoin(ranks, ", "), " of ", full);
  } else {
    text = absl::StrCat("ranks ", lowest, " to ", highest, " of ", full, ", lowest in matrix ",
                        std::ranges::find(ranks, lowest) - ranks.begin() + 1);
  }
  if (lowest == full) return text;
  return absl::StrFormat("%s: values up to %.2g times the largest count as zero", text, tolerance);
}

std::optional<int64_t> FindAbove(const std::vector<double>& conditions, double limit) {
  const auto found = std::ranges::find_if(conditions, [&](double each) { return each > limit; });
  if (found == conditions.end()) return std::nullopt;
  return found - conditions.begin();
}

absl::Status DependenceError(const std::vector<double>& conditions, int64_t index, DType dtype,
                             const char* line) {
  return absl::FailedPreconditionError(absl::StrFormat(
      "%ssingular to working precision: its %ss are dependent, or so nearly that %s cannot tell "
      "(condition number %.2g)",
      conditions.size() > 1 ? absl::StrCat("matrix ", index + 1, " is ") : "", line, dtype.name(),
      conditions[index]));
}

absl::Status WithSvdHint(const absl::Status& refusal) {
  return {refusal.code(),
          absl::StrCat(refusal.message(), "; --method svd gives the solution of least norm")};
}

absl::Status UnlessForced(bool force, const absl::Status& status) {
  if (status.ok()) return status;
  if (!force)
    return {status.code(), absl::StrCat(status.message(), "; --force goes on regardless")};
  PrintMessage(absl::StrCat("warning: ", status.message()));
  return absl::OkStatus();
}

}  // namespace linalgd::cli
