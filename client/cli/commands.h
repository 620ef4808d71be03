// The commands of `linalg`, with their arguments parsed. docs/cli.md describes them.
#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "client/cli/connection.h"
#include "client/io/read_options.h"
#include "core/array/dtype.h"
#include "core/array/op_kinds.h"
#include "core/array/scalar.h"
#include "core/array/shape.h"

namespace linalgd::cli {

inline constexpr const char* kStandardOutput = "-";

// What every command takes.
struct Context {
  ConnectionFlags connection;
  io::ReadOptions read;
};

struct StatusArguments {
  bool json = false;
  bool watch = false;
};

struct SessionsArguments {
  bool json = false;
  std::optional<uint64_t> close;
};

struct PublishedArguments {
  bool json = false;
  std::optional<std::string> remove;
};

struct TokenArguments {};

struct SolveArguments {
  // A file, or @ and a published name.
  std::string a;
  std::string b;
  std::string output = kStandardOutput;
  // Empty for auto.
  std::optional<Method> method;
  std::optional<DType> dtype;
  bool force = false;

  bool is_published() const { return a.starts_with('@'); }
};

struct FactorizeArguments {
  std::string a;
  Method method = Method::kLu;
  std::optional<DType> dtype;
  std::optional<std::string> directory;
  std::optional<std::string> publish;
  bool force = false;
};

struct MeanArguments {
  std::string x;
  std::optional<int> axis;
  std::string output = kStandardOutput;
};

struct FillArguments {
  Shape shape;
  Scalar value = 0;
  std::optional<DType> dtype;
  std::string output = kStandardOutput;
};

struct ScalArguments {
  std::string x;
  double alpha = 1;
  std::string output = kStandardOutput;
};

absl::Status Run(const Context& context, const StatusArguments& arguments);
absl::Status Run(const Context& context, const SessionsArguments& arguments);
absl::Status Run(const Context& context, const PublishedArguments& arguments);
absl::Status Run(const Context& context, const TokenArguments& arguments);
absl::Status Run(const Context& context, const SolveArguments& arguments);
absl::Status Run(const Context& context, const FactorizeArguments& arguments);
absl::Status Run(const Context& context, const MeanArguments& arguments);
absl::Status Run(const Context& context, const FillArguments& arguments);
absl::Status Run(const Context& context, const ScalArguments& arguments);

}  // namespace linalgd::cli
