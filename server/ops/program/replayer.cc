#include "server/ops/program/replayer.h"

#include <algorithm>
#include <numeric>

#include "absl/cleanup/cleanup.h"
#include "core/array/status_macros.h"
#include "core/ops/elementwise.h"
#include "core/program/arena.h"
#include "server/ops/program/frame.h"

namespace linalgd::server {
namespace {

using core::Port;

// A recording can fail by chance, as when a kernel has left the cache.
constexpr int kMostFailures = 3;

// The segment's steps, on fixed addresses.
struct Work {
  absl::Status operator()() const {
    core::Stream& stream = *context.stream;
    stream.set_arena(core::NewArena(block + segment.arena_start,
                                    segment.bytes - segment.arena_start, stream.allocator()));
    *checks = {};
    context.checks = checks;
    const absl::Cleanup leave = [&] {
      stream.set_arena(nullptr);
      context.checks = nullptr;
    };
    Frame frame(context, recipe);
    frame.set_positions_on_device(reinterpret_cast<uint64_t*>(block + segment.positions_place));
    for (size_t i = 0; i < slots.size(); ++i) {
      if (!segment.ports[i].created) frame[segment.ports[i].value] = slots[i];
    }
    for (size_t place = segment.first; place < segment.end; ++place) {
      const core::Step& step = recipe.graph.steps[place];
      checks->BeginOp(step.op);
      LINALGD_RETURN_IF_ERROR(frame.Run(step, [](Cost /*cost*/, auto queue) { return queue(); }));
    }
    for (size_t i = 0; i < slots.size(); ++i) {
      if (!segment.ports[i].created) continue;
      LINALGD_RETURN_IF_ERROR(core::Copy(stream, frame.ViewOf(segment.ports[i].value), Place(i)));
    }
    return absl::OkStatus();
  }

  // Of a port that is copied.
  core::MutableView Place(size_t port) const {
    const ArrayType& type = recipe.graph.values[segment.ports[port].value].type;
    return {slots[port].base, type.dtype, Layout::Contiguous(type.shape, slots[port].offset)};
  }

  std::vector<int64_t> Addresses() const {
    std::vector<int64_t> addresses = {reinterpret_cast<intptr_t>(block)};
    for (const Slot& slot : slots) {
      const uint64_t id = slot.factorization != nullptr ? slot.factorization->id() : 0;
      addresses.insert(addresses.end(), {reinterpret_cast<intptr_t>(slot.base), slot.offset,
                                         static_cast<int64_t>(id), std::ssize(slot.strides)});
      addresses.insert(addresses.end(), slot.strides.begin(), slot.strides.end());
    }
    return addresses;
  }

  RunContext& context;
  const Recipe& recipe;
  const core::Segment& segment;
  std::byte* block;
  std::vector<Slot> slots;  // For each port. They own nothing.
  core::DeferredChecks* checks = nullptr;
};

// An array with gaps stays where it is, since its layout decides the order of sums.
bool IsCopied(const Port& port, Frame& frame) {
  return port.created || (port.place && frame[port.value].strides.empty());
}

// Where the recording finds the value of `port`.
Slot FixedSlot(const Port& port, const core::Value& value, Frame& frame, std::byte* block) {
  if (port.created) return {.base = block + *port.place};
  const Slot& slot = frame[port.value];
  if (!IsCopied(port, frame)) return {slot.base, slot.offset, slot.strides, slot.factorization};
  const int64_t period =
      Port::kKeptAlignment / std::gcd(Port::kKeptAlignment, value.type.dtype.size());
  return {.base = block + *port.place, .offset = slot.offset % period};
}

absl::Status CopyAndReplay(const Work& work, core::Recording& recording,
                           absl::Span<const uint64_t> positions, Frame& frame) {
  core::Stream& stream = *work.context.stream;
  const std::vector<Port>& ports = work.segment.ports;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].created || !IsCopied(ports[i], frame)) continue;
    LINALGD_RETURN_IF_ERROR(core::Copy(stream, frame.ViewOf(ports[i].value), work.Place(i)));
  }
  if (!positions.empty()) {
    LINALGD_RETURN_IF_ERROR(stream.Upload(
        {reinterpret_cast<const std::byte*>(positions.data()), positions.size() * sizeof(uint64_t)},
        work.block + work.segment.positions_place));
  }
  LINALGD_RETURN_IF_ERROR(recording.Replay());
  for (size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].written && IsCopied(ports[i], frame)) {
      LINALGD_RETURN_IF_ERROR(core::Copy(stream, work.Place(i), frame.ViewOf(ports[i].value)));
    }
    if (ports[i].released) frame.Release(ports[i].value);
  }
  return absl::OkStatus();
}

// Gives memory in `frame` to all that the segment creates, or to none of it.
absl::Status AllocateCreated(const Work& work, Frame& frame) {
  std::vector<std::pair<int, core::Buffer>> created;
  for (const Port& port : work.segment.ports) {
    if (!port.created) continue;
    const ArrayType& type = work.recipe.graph.values[port.value].type;
    LINALGD_ASSIGN_OR_RETURN(core::Buffer buffer,
                             core::Buffer::Uninitialized(*work.context.stream, type));
    created.emplace_back(port.value, std::move(buffer));
  }
  for (auto& [value, buffer] : created) frame[value] = Slot::Owning(std::move(buffer));
  return absl::OkStatus();
}

// Step by step, less memory may do.
absl::StatusOr<bool> FalseIfExhausted(const absl::Status& failure) {
  if (absl::IsResourceExhausted(failure)) return false;
  return failure;
}

}  // namespace

Replayer::Variant* Replayer::Choose(std::vector<int64_t> addresses) {
  const auto known = std::ranges::find(variants_, addresses, &Variant::addresses);
  if (known != variants_.end()) {
    variants_.splice(variants_.begin(), variants_, known);
    return &variants_.front();
  }
  variants_.push_front({std::move(addresses)});
  if (variants_.size() > kMostVariants) variants_.pop_back();
  return variants_.size() == 1 ? &variants_.front() : nullptr;
}

absl::StatusOr<bool> Replayer::Replay(RunContext& context, const Recipe& recipe, Frame& frame,
                                      core::DeferredChecks& checks) {
  std::vector<uint64_t> positions;
  for (const int op : segment_.draws) {
    // The op itself may have to refuse it.
    if (positions.emplace_back(frame.RandomPosition(op)) > UINT64_MAX - kMaxElementsPerOp)
      return false;
  }
  core::Stream& stream = *context.stream;
  core::Memory block = std::move(stream.spare());
  const absl::Cleanup give_back = [&] { stream.spare() = std::move(block); };
  if (block.size() < segment_.bytes) {
    block = {};
    absl::StatusOr<core::Memory> larger = stream.Allocate(block_bytes_);
    if (!larger.ok()) return FalseIfExhausted(larger.status());
    block = *std::move(larger);
  }

  Work work = {context, recipe, segment_, block.data()};
  for (const Port& port : segment_.ports) {
    work.slots.push_back(FixedSlot(port, recipe.graph.values[port.value], frame, block.data()));
  }
  Variant* const variant = Choose(work.Addresses());
  if (variant == nullptr || variant->failures == kMostFailures) return false;
  if (!variant->recording) {
    work.checks = &variant->checks;
    auto recording = stream.replays().Record(work);
    if (!recording.ok()) {
      if (!absl::IsAborted(recording.status())) ++variant->failures;
      return false;
    }
    variant->recording = *std::move(recording);
  }
  if (const absl::Status status = AllocateCreated(work, frame); !status.ok()) {
    return FalseIfExhausted(status);
  }
  const Cost cost = {segment_.seconds * context.profile.flops_per_second};
  LINALGD_RETURN_IF_ERROR(context.Admit(cost, [&] {
    const absl::Status status = CopyAndReplay(work, *variant->recording, positions, frame);
    checks.Add(variant->checks);
    return status;
  }));
  return true;
}

}  // namespace linalgd::server
