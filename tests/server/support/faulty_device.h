// The CPU back end, with faults on demand. Only tests link it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "core/runtime/device.h"

namespace linalgd::test {

// What a faulty device does, and what it has seen. A call is an allocation, a new stream, or any
// method of a stream. Holds no pointer, so two processes can share it.
struct Faults {
  // Maps the file at `path`, which is created if it is missing, as shared memory.
  static std::shared_ptr<Faults> InFile(const std::string& path);

  // When `calls` reaches this number, that call fails.
  std::atomic<int64_t> fail_at = 0;
  // Whether that failure loses the device.
  std::atomic<bool> sticky = false;
  std::atomic<bool> lost = false;
  // While this is set, each Scal waits, like a kernel that takes long.
  std::atomic<bool> stall = false;
  // The same for each solve.
  std::atomic<bool> stall_solves = false;
  // Every byte of a new block, as if another tenant had left it there.
  std::atomic<uint8_t> litter = 0;

  std::atomic<int64_t> calls = 0;
  std::atomic<int64_t> stalled = 0;
  std::atomic<int64_t> live_bytes = 0;

  // While this is set a product is only counted, as if it lay in a GPU's queue until Synchronize.
  std::atomic<bool> skip_products = false;
  std::atomic<int64_t> most_queued_products = 0;
};

// `faults` must outlive it.
std::unique_ptr<core::Device> NewFaultyDevice(Faults& faults);

}  // namespace linalgd::test
