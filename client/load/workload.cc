#include "client/load/workload.h"

#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace linalgd::load {
namespace {

RequestSpec MakeSpec(Kind kind, const WorkloadOptions& options, bool mixed) {
  return {.kind = kind,
          .weight = mixed ? options.weights.at(kind) : 1,
          .bytes = options.bytes.value_or(mixed ? 2 << 20 : 64 << 20),
          .depth = options.depth.value_or(mixed ? 64 : 4096),
          .order = options.order.value_or(kind == Kind::kSolve ? 512 : 32),
          .count = kind == Kind::kSolve ? 1 : options.count.value_or(mixed ? 64 : 1024),
          .method = options.method,
          .dtype = options.dtype,
          .from_host = options.from_host};
}

const char* Title(Method method) {
  switch (method) {
    case Method::kLu:
      return "LU";
    case Method::kCholesky:
      return "Cholesky";
    case Method::kQr:
      return "QR";
    case Method::kEigh:
      return "Eigh";
    case Method::kSvd:
      return "SVD";
    case Method::kEig:
    case Method::kLower:
    case Method::kUpper:
      return RowOf(method).name;
  }
  std::abort();
}

std::string DescribeFactorization(const RequestSpec& spec) {
  return absl::StrCat(Title(spec.method), " of ", spec.dtype.name(), " [", spec.count, ", ",
                      spec.order, ", ", spec.order, "]");
}

}  // namespace

Traffic RequestSpec::traffic() const {
  // Rough sizes of an op on a view, of a reply with one number, and of a message of small ops.
  constexpr int64_t kOpBytes = 26;
  constexpr int64_t kReplyBytes = 28;
  constexpr int64_t kOpsPerMessage = 128;
  const int64_t vector = order * dtype.size();
  switch (kind) {
    case Kind::kUnary:
      return {Traffic::kUnaryCall, 2 * kOpBytes, kReplyBytes};
    case Kind::kPipelined:
      return {Traffic::kOpStream, depth * kOpBytes, kReplyBytes, 1 + (depth - 1) / kOpsPerMessage};
    case Kind::kUpload:
      return {Traffic::kTransfer, bytes, 0};
    case Kind::kDownload:
      return {Traffic::kTransfer, 0, bytes};
    case Kind::kFactorize:
      if (from_host) return {Traffic::kTransfer, count * order * vector, 0};
      return {Traffic::kOpStream, 4 * kOpBytes, kReplyBytes + vector};
    case Kind::kSolve:
      return {Traffic::kOpStream, 4 * kOpBytes + vector, kReplyBytes + vector};
    case Kind::kRoundTrip:
      return {Traffic::kOpStream, 2 * kOpBytes, kReplyBytes};
    case Kind::kMix:  // Only its parts are requests.
      break;
  }
  std::abort();
}

Workload Workload::Of(Kind kind, const WorkloadOptions& options) {
  Workload workload{.name = NameOf(kind)};
  if (kind == Kind::kMix) {
    std::vector<std::string> words;
    for (const auto& [part, weight] : options.weights) {
      workload.requests.push_back(MakeSpec(part, options, /*mixed=*/true));
      words.push_back(absl::StrCat(NameOf(part), "=", weight));
    }
    workload.description = absl::StrCat("one of ", absl::StrJoin(words, ", "));
    return workload;
  }
  const RequestSpec& spec =
      workload.requests.emplace_back(MakeSpec(kind, options, /*mixed=*/false));
  switch (kind) {
    case Kind::kPipelined:
      workload.description = absl::StrCat(spec.depth, " small ops, and then their result");
      workload.throughput_unit = "ops/s";
      workload.work_per_request = spec.depth;
      break;
    case Kind::kUpload:
    case Kind::kDownload:
      workload.description = absl::StrCat("an array of ", spec.bytes, " bytes");
      workload.throughput_unit = "GB/s";
      workload.work_per_request = spec.bytes / 1e9;
      break;
    case Kind::kFactorize:
      workload.description =
          absl::StrCat("the ", DescribeFactorization(spec),
                       spec.from_host ? " from host memory" : "", ", and a solve");
      workload.throughput_unit = "matrices/s";
      workload.work_per_request = spec.count;
      break;
    case Kind::kSolve:
      workload.description =
          absl::StrCat("a solve with the published ", DescribeFactorization(spec));
      workload.throughput_unit = "solves/s";
      break;
    case Kind::kRoundTrip:
    case Kind::kUnary:
      workload.description = absl::StrCat("the mean of a small array, ",
                                          kind == Kind::kUnary ? "by a unary call" : "read back");
      workload.reports_latency = true;
      break;
    case Kind::kMix:  // Handled above.
      break;
  }
  return workload;
}

}  // namespace linalgd::load
