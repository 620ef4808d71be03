// What the clients ask of the server.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/array/dtype.h"
#include "core/array/op_kinds.h"

namespace linalgd::load {

enum class Kind { kRoundTrip, kUnary, kPipelined, kUpload, kDownload, kFactorize, kSolve, kMix };

// By Kind.
inline constexpr std::array<const char*, 8> kKindNames = {
    "round_trip", "unary", "pipelined", "upload", "download", "factorize", "solve", "mix"};

// Numbers of requests, by Kind.
using Counts = std::array<int64_t, kKindNames.size()>;

// What is not set has a default for each workload, and a smaller one within the mix.
struct WorkloadOptions {
  std::optional<int64_t> bytes;
  std::optional<int64_t> depth;
  std::optional<int64_t> order;
  std::optional<int64_t> count;
  Method method = Method::kLu;
  DType dtype = DType::kF64;
  bool from_host = false;
  // Of the mix. Each is above 0, and none is the mix's own.
  std::map<Kind, double> weights = {
      {Kind::kRoundTrip, 50}, {Kind::kUnary, 10},    {Kind::kPipelined, 10}, {Kind::kUpload, 2},
      {Kind::kDownload, 2},   {Kind::kFactorize, 6}, {Kind::kSolve, 20}};
};

// What one request puts on the wire: messages to the server, and then an answer.
struct Traffic {
  enum Way { kOpStream, kUnaryCall, kTransfer };

  Way way;
  int64_t bytes_up;
  int64_t bytes_down;
  int64_t messages_up = 1;
};

// One kind of request, other than the mix, with its sizes settled.
struct Ingredient {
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
  std::vector<Ingredient> ingredients;
};

}  // namespace linalgd::load
