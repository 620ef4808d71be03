#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "server/objects/program.h"
#include "server/ops/context.h"

namespace linalgd::server {

// Where a value lies.
struct Slot {
  static Slot Owning(Object object);
  static Slot Owning(core::Buffer buffer);

  std::byte* base = nullptr;
  int64_t offset = 0;
  // Set for an argument that is not contiguous. All its views can be relocated.
  std::vector<int64_t> strides;
  const core::Factorization* factorization = nullptr;
  Object owner;  // Empty for what is used where it lies.
};

// The values of one call, or of one segment of it, and the running of steps on them. All that it
// allocates comes from the caller's stream, and goes with it.
class Frame final : public HandleScope {
 public:
  // Takes a step's cost, and is to call what queues its work.
  using Admitter = absl::FunctionRef<absl::Status(Cost, absl::FunctionRef<absl::Status()>)>;

  // `random_positions` are as in CallOp.
  Frame(RunContext& context, const Recipe& recipe, absl::Span<const uint64_t> random_positions = {})
      : context_(context), recipe_(recipe), random_positions_(random_positions) {}

  Slot& operator[](int value) { return slots_[value]; }
  void Release(int value) { slots_.erase(value); }

  core::MutableView ViewOf(core::Access access) const;
  // All of an array.
  core::MutableView ViewOf(int value) const;

  // For the RandomOp at `place` in the source.
  uint64_t RandomPosition(int place) const;
  // The RandomOps from now on take their positions from this list in device memory, in turn.
  void set_positions_on_device(const uint64_t* positions) { positions_on_device_ = positions; }

  // A failure names the step's op.
  absl::Status Run(const core::Step& step, Admitter admit);

 private:
  absl::StatusOr<core::MutableView> Array(const char* name, uint64_t handle, bool written) override;
  core::MutableView Locate(uint64_t handle, core::MutableView view) override;
  absl::StatusOr<const core::Factorization*> Factorization(uint64_t handle) override;
  void Insert(uint64_t handle, Object object) override;

  absl::Status Queue(const core::Step& step, Admitter admit);
  absl::Status RunFormula(const core::Formula& formula, absl::Span<const int> extra_targets);
  absl::Status RunOp(int place, Admitter admit);

  RunContext& context_;
  const Recipe& recipe_;
  const absl::Span<const uint64_t> random_positions_;
  const uint64_t* positions_on_device_ = nullptr;
  std::unordered_map<int, Slot> slots_;
  v1::Result unused_result_;
};

}  // namespace linalgd::server
