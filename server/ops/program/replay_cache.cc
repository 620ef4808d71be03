#include "server/ops/program/replay_cache.h"

#include <algorithm>
#include <utility>

namespace linalgd::server {
namespace {

// What a program with fewer steps counts as, which keeps the entries few.
constexpr size_t kFewestSteps = 64;

}  // namespace

std::vector<Replayer>* ReplayCache::Find(uint64_t handle) {
  const auto found = entries_.find(handle);
  if (found == entries_.end()) return nullptr;
  found->second.last_use = ++uses_;
  return &found->second.replayers;
}

void ReplayCache::Add(uint64_t handle, std::vector<core::Segment> segments) {
  Entry entry = {.last_use = ++uses_};
  for (const core::Segment& segment : segments) {
    entry.steps += segment.end - segment.first;
    entry.block_bytes = std::max(entry.block_bytes, segment.bytes);
  }
  entry.steps = std::max(entry.steps, kFewestSteps);
  for (core::Segment& segment : segments) {
    entry.replayers.emplace_back(std::move(segment), entry.block_bytes);
  }
  const auto last_use = [](const auto& pair) { return pair.second.last_use; };
  while (steps_ + entry.steps > kMostSteps) {
    Forget(std::ranges::min_element(entries_, {}, last_use)->first);
  }
  steps_ += entries_.emplace(handle, std::move(entry)).first->second.steps;
}

void ReplayCache::Forget(uint64_t handle) {
  const auto found = entries_.find(handle);
  if (found == entries_.end()) return;
  steps_ -= found->second.steps;
  entries_.erase(found);
  const auto needs_the_block = [&](const auto& pair) {
    return pair.second.block_bytes >= stream_.spare().size();
  };
  if (std::ranges::none_of(entries_, needs_the_block)) stream_.spare() = {};
}

}  // namespace linalgd::server
