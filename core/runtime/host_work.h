// Long work on the host in the middle of an op, such as a compile, during which the device is idle.
#pragma once

#include "absl/functional/function_ref.h"

namespace linalgd::core {

// While one exists, it is told of its thread's host work. They do not nest.
class HostWorkObserver {
 public:
  HostWorkObserver();
  virtual ~HostWorkObserver();
  HostWorkObserver(const HostWorkObserver&) = delete;
  HostWorkObserver& operator=(const HostWorkObserver&) = delete;

  virtual void Starts() = 0;
  virtual void HasEnded() = 0;
};

void RunHostWork(absl::FunctionRef<void()> work);

}  // namespace linalgd::core
