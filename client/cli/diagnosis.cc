#include "client/cli/diagnosis.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <string>

#include "absl/strings/str_format.h"
#include "client/cli/console.h"
#include "core/array/status_macros.h"

namespace linalgd::cli {
namespace {

std::string Cause(Method method, int32_t info) {
  if (info < 0) return "not finite: the matrix holds NaN or infinity, or its factors overflow";
  switch (method) {
    case Method::kLu:
      return absl::StrCat("singular: pivot ", info, " of its LU is zero");
    case Method::kCholesky:
      return absl::StrCat("not positive definite: its leading minor of order ", info,
                          " is not positive");
    case Method::kQr:
      return absl::StrCat("singular: column ", info, " is zero or depends on those before it");
    case Method::kEigh:
    case Method::kSvd:
      return absl::StrCat("the iteration of its ", Name(method), " did not converge");
  }
  std::abort();
}

}  // namespace

absl::Status CheckInfo(Method method, const std::vector<int32_t>& info) {
  const auto failed = [](int32_t step) { return step != 0; };
  const auto first = std::find_if(info.begin(), info.end(), failed);
  if (first == info.end()) return absl::OkStatus();
  if (info.size() == 1) return FailedPrecondition(Cause(method, *first));
  return FailedPrecondition(std::count_if(first, info.end(), failed), " of ", info.size(),
                            " matrices failed; matrix ", first - info.begin() + 1, " is ",
                            Cause(method, *first));
}

absl::StatusOr<double> WorstCondition(const Factorization& factorization) {
  LINALGD_ASSIGN_OR_RETURN(const Array rcond, factorization.Rcond());
  LINALGD_ASSIGN_OR_RETURN(const HostArray values, rcond.Read());
  double worst = 1;
  for (const double reciprocal : values.ToDoubles()) {
    worst =
        reciprocal > 0 ? std::max(worst, 1 / reciprocal) : std::numeric_limits<double>::infinity();
  }
  return worst;
}

absl::Status CheckCondition(double condition, DType dtype) {
  if (condition * dtype.epsilon() <= 1) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrFormat("singular to working precision: the condition number is %.2g, above the %.2g "
                      "that %s resolves",
                      condition, 1 / dtype.epsilon(), dtype.name()));
}

absl::Status UnlessForced(bool force, const absl::Status& status) {
  if (status.ok()) return status;
  if (!force)
    return {status.code(), absl::StrCat(status.message(), "; --force goes on regardless")};
  PrintMessage(absl::StrCat("warning: ", status.message()));
  return absl::OkStatus();
}

}  // namespace linalgd::cli
