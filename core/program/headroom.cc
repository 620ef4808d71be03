#include "core/program/headroom.h"

#include <algorithm>
#include <numeric>

#include "core/runtime/memory.h"

namespace linalgd::core {
namespace {

// For the times at which no step runs. The values of a program together take far less.
constexpr int64_t kUnbounded = int64_t{1} << 62;

// As a quota counts them.
int64_t Bytes(const Value& value) {
  if (!value.temporary || !value.is_array) return 0;
  return Allocator::Footprint(ByteCount(value.type.dtype, value.type.shape));
}

// For each time, the bytes that are held if value i lasts up to end(i).
std::vector<int64_t> HeldBytes(const Graph& graph, const auto& end) {
  std::vector<int64_t> held(graph.ops + 2);
  for (size_t i = 0; i < graph.values.size(); ++i) {
    const Value& value = graph.values[i];
    if (end(i) < value.created_by) continue;
    held[value.created_by] += Bytes(value);
    held[std::min(end(i), graph.ops) + 1] -= Bytes(value);
  }
  std::partial_sum(held.begin(), held.end(), held.begin());
  return held;
}

// For each time, the most of `held` since a factorization came or went, and until the next does.
std::vector<int64_t> Peaks(const Graph& graph, std::vector<int64_t> held) {
  std::vector<bool> changes(held.size());
  for (const Value& value : graph.values) {
    if (!value.temporary || value.is_array) continue;
    changes[value.created_by] = true;
    changes[std::min(value.freed_by, graph.ops)] = true;
  }
  for (size_t time = 1; time < held.size(); ++time) {
    if (!changes[time]) held[time] = std::max(held[time], held[time - 1]);
  }
  for (size_t time = held.size() - 1; time > 0; --time) {
    if (!changes[time]) held[time - 1] = held[time];
  }
  return held;
}

}  // namespace

Headroom::Headroom(const Graph& graph)
    : values_(graph.values), last_use_(graph.values.size(), -1), room_(graph.ops, kUnbounded) {
  for (const Step& step : graph.steps) {
    if (step.target != kNoValue) last_use_[step.target] = step.op;
    for (const int value : step.reads) last_use_[value] = step.op;
  }
  for (const Access& result : graph.results) last_use_[result.value] = graph.ops;

  const auto in_source = HeldBytes(graph, [&](size_t i) { return values_[i].freed_by; });
  const auto peaks = Peaks(graph, in_source);
  const auto held = HeldBytes(graph, [&](size_t i) { return last_use_[i]; });
  for (const Step& step : graph.steps) {
    room_[step.op] = (step.formula ? peaks : in_source)[step.op] - held[step.op];
  }
}

bool Headroom::TryRemove(const Step& step, int until, int rewritten) {
  if (until - step.op > kReach) return false;
  const Value& target = values_[step.target];
  // Without the step that creates it, the target needs no memory until it is written again.
  const int spared_until = target.created_by == step.op
                               ? std::min({rewritten - 1, last_use_[step.target], until})
                               : step.op;
  std::vector<int> inputs = step.reads;
  std::ranges::sort(inputs);
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());

  std::vector<int64_t> room(room_.begin() + step.op, room_.begin() + until + 1);
  room[0] = kUnbounded;
  const auto add = [&](int after, int last, int64_t bytes) {
    for (int time = after + 1; time <= last; ++time) room[time - step.op] += bytes;
  };
  add(step.op, spared_until, Bytes(target));
  for (const int value : inputs) add(last_use_[value], until, -Bytes(values_[value]));
  if (std::ranges::min(room) < 0) return false;

  std::ranges::copy(room, room_.begin() + step.op);
  for (const int value : inputs) last_use_[value] = std::max(last_use_[value], until);
  return true;
}

bool Headroom::CanReplace(const Step& step, const Step& other) const {
  int64_t room = room_[step.op] + Bytes(values_[step.target]);
  for (const int value : other.Targets()) room -= Bytes(values_[value]);
  return room >= 0;
}

}  // namespace linalgd::core
