#include "core/runtime/host_work.h"

namespace linalgd::core {
namespace {

thread_local HostWorkObserver* observer = nullptr;

}  // namespace

HostWorkObserver::HostWorkObserver() { observer = this; }
HostWorkObserver::~HostWorkObserver() { observer = nullptr; }

void RunHostWork(absl::FunctionRef<void()> work) {
  if (observer != nullptr) observer->Starts();
  work();
  if (observer != nullptr) observer->HasEnded();
}

}  // namespace linalgd::core
