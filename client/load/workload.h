// What the clients ask of the server.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/array/dtype.h"
#include "core/array/op_kinds.h"

namespace linalgd::load {

enum class Kind { kRoundTrip, kUnary, kPipelined, kUpload, kDownload, kFactorize, kSolve, kMix };

struct KindRow {
  Kind kind;
  const char* name;
};

inline constexpr KindRow kKinds[] = {
    {Kind::kRoundTrip, "round_trip"}, {Kind::kUnary, "unary"},
    {Kind::kPipelined, "pipelined"},  {Kind::kUpload, "upload"},
    {Kind::kDownload, "download"},    {Kind::kFactorize, "factorize"},
    {Kind::kSolve, "solve"},          {Kind::kMix, "mix"},
};

constexpr const char* NameOf(Kind kind) { return RowIn(kKinds, kind).name; }

// Numbers of requests.
using Counts = std::map<Kind, int64_t>;

// What is not set has a default for each workload, and a smaller one within the mix.
struct WorkloadOptions {
  std::optional<int64_t> bytes;
  std::optional<int64_t> depth;
  std::optional<int64_t> order;
  std::optional<int64_t> count;
  Method method = Method::kLu;
  DType dtype = DType::kF64;
  bool from_host = false;
  // How often the mix picks each kind. All are above 0, and kMix has none.
  std::map<Kind, double> weights = {
      {Kind::kRoundTrip, 50}, {Kind::kUnary, 10},    {Kind::kPipelined, 10}, {Kind::kUpload, 2},
      {Kind::kDownload, 2},   {Kind::kFactorize, 6}, {Kind::kSolve, 20}};
};

// What one request puts on the wire: messages to the server, and then an answer.
struct Traffic {
  enum Transport { kOpStream, kUnaryCall, kTransfer };

  Transport transport;
  int64_t bytes_up;
  int64_t bytes_down;
  int64_t messages_up = 1;
};

// One kind of request, other than the mix, with the defaults filled in.
struct RequestSpec {
  Kind kind;
  double weight;
  int64_t bytes;  // Of a transfer.
  int64_t depth;  // Ops in a pipelined request.
  int64_t order;
  int64_t count;  // Matrices in a batch.
  Method method;
  DType dtype;
  bool from_host;

  Traffic traffic() const;
};

struct Workload {
  static Workload Of(Kind kind, const WorkloadOptions& options);

  std::string name;
  // One request, in words.
  std::string description;
  // Whether the headline figure is the median latency, and not the throughput.
  bool reports_latency = false;
  // Such as "GB/s", and how much of that one request is.
  std::string throughput_unit = "requests/s";
  double work_per_request = 1;
  std::vector<RequestSpec> requests;
};

}  // namespace linalgd::load
