// Programs: ops that are recorded once, fused by the server, and then run by one op.
#pragma once

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/array/op_rules.h"
#include "linalgd/array.h"
#include "linalgd/factorization.h"

namespace linalgd {

namespace internal {
class Recording;
}  // namespace internal

// Declares what a program takes and gives, within Session::Record. Each call adds one to its list.
class Recorder {
 public:
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  absl::StatusOr<Array> Parameter(const Shape& shape, DType dtype = DType::kF64);
  absl::StatusOr<Factorization> FactorizationParameter(const FactorizationType& type);
  // A call gives what `view` holds when the program ends.
  absl::Status Result(const ArrayView& view);

 private:
  friend class Session;

  Recorder(std::shared_ptr<internal::Pipeline> pipeline, internal::Recording& recording)
      : pipeline_(std::move(pipeline)), recording_(recording) {}

  const std::shared_ptr<internal::Pipeline> pipeline_;
  internal::Recording& recording_;
};

// Owns a program on the server. Immutable and move-only.
class Program {
 public:
  using Argument = std::variant<ArrayView, const Factorization*>;

  // Queues a call, and gives a new array for each result. The arguments have the types of the
  // parameters. One that the program writes to may overlap no other, and nothing that it holds.
  //
  // `random_positions` has one for each Random of the program, in place of its own. Without any,
  // each call draws new numbers.
  absl::StatusOr<std::vector<Array>> Call(absl::Span<const Argument> arguments,
                                          absl::Span<const uint64_t> random_positions = {}) const;

 private:
  friend struct internal::Access;

  Program() = default;

  std::shared_ptr<internal::Pipeline> pipeline_;
  uint64_t handle_ = 0;
  std::vector<ArrayType> results_;
  internal::Owner owner_;
};

}  // namespace linalgd
