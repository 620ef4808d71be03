#pragma once

#include "absl/status/statusor.h"
#include "core/runtime/device.h"
#include "core/runtime/memory.h"

namespace linalgd::core {

// Copies from one device to another of the same back end, through the host, in bounded pieces.
// What it copies must be fully computed. A copy is queued on `to`, and charged to its quotas.
class Bridge {
 public:
  Bridge(Stream& from, Stream& to) : from_(from), to_(to) {}

  absl::StatusOr<Memory> Copy(const Memory& source) const;

 private:
  Stream& from_;
  Stream& to_;
};

}  // namespace linalgd::core
