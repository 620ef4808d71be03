#include "client/src/failures.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <optional>
#include <set>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "core/array/status_macros.h"
#include "core/sync/mutex.h"
#include "proto/convert.h"

namespace linalgd::internal {
namespace {

struct LiveCallers {
  Mutex mutex;
  Caller last ABSL_GUARDED_BY(mutex) = kNoCaller;
  std::set<Caller> callers ABSL_GUARDED_BY(mutex);
};

// Never destroyed, since threads may outlive main.
LiveCallers& Live() {
  static auto* const live = new LiveCallers;
  return *live;
}

// Keeps a thread among the live ones.
struct Presence {
  Presence() {
    LiveCallers& live = Live();
    const MutexLock lock(live.mutex);
    caller = ++live.last;
    live.callers.insert(caller);
  }
  ~Presence() {
    LiveCallers& live = Live();
    const MutexLock lock(live.mutex);
    live.callers.erase(caller);
  }

  Caller caller = kNoCaller;
};

bool HasEnded(Caller caller) {
  LiveCallers& live = Live();
  const MutexLock lock(live.mutex);
  return !live.callers.contains(caller);
}

enum class Use : uint8_t { kCreates, kWrites, kReads };

// What an op does with each handle that it names. It goes by the names of the fields.
void ForEachHandle(const google::protobuf::Message& message,
                   absl::FunctionRef<void(Use, uint64_t)> visit, bool reads = false) {
  // The ops in it do not run.
  if (message.GetDescriptor() == v1::CreateProgramOp::descriptor()) {
    return visit(Use::kCreates, static_cast<const v1::CreateProgramOp&>(message).new_handle());
  }
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const auto* field : fields) {
    const auto& name = field->name();
    if (field->message_type() != nullptr) {
      // A program may write to any of its arguments.
      const bool inside = message.GetDescriptor() != v1::CallOp::Argument::descriptor() &&
                          (reads || field->message_type() == v1::Operand::descriptor() ||
                           name == "source" || name == "array");
      if (!field->is_repeated()) {
        ForEachHandle(reflection.GetMessage(message, field), visit, inside);
        continue;
      }
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        ForEachHandle(reflection.GetRepeatedMessage(message, field, i), visit, inside);
      }
    } else if (name == "new_handle") {
      visit(Use::kCreates, reflection.GetUInt64(message, field));
    } else if (name == "handle" || name == "factorization" || name == "program") {
      visit(reads || name == "factorization" ? Use::kReads : Use::kWrites,
            reflection.GetUInt64(message, field));
    }
  }
}

}  // namespace

Caller ThisCaller() {
  // Apart from the Presence, so that destructors that run after its own can still ask.
  thread_local Caller caller = kNoCaller;
  if (caller == kNoCaller) {
    thread_local const Presence presence;
    caller = presence.caller;
  }
  return caller;
}

std::string Failures::Fail(const v1::Op& op, Caller caller, const v1::Error& error) {
  Report report{wire::FromWire(error), error.message()};
  if (error.reason() == v1::REASON_UNKNOWN_HANDLE) {
    ForEachHandle(op, [&](Use, uint64_t handle) {
      const auto found = missing_.find(handle);
      if (found == missing_.end()) return;
      report.cause = found->second;
      report.status = NotFound(error.op(), ": an operand is missing, as the op that was to create",
                               " it did not run. The cause: ", report.cause);
    });
  }
  if (caller != kNoCaller) {
    reports_.emplace(caller, report);
    NoteUndone(op, caller);
  }
  return report.cause;
}

void Failures::Skip(const v1::Op& op, Caller caller, const std::string& cause) {
  if (caller == kNoCaller) return;
  if (const auto found = reports_.find(caller); found != reports_.end()) {
    ++found->second.skipped;
  } else {
    reports_[caller] = {
        absl::AbortedError(absl::StrCat(wire::NameOf(op), " was skipped, because another thread's",
                                        " op failed in this session: ", cause)),
        cause};
  }
  NoteUndone(op, caller);
}

bool Failures::Skips(const v1::Op& op, Caller caller) {
  std::optional<Caller> unheard;
  if (reports_.contains(caller)) {
    unheard = caller;
  } else if (!stale_.empty()) {
    ForEachHandle(op, [&](Use, uint64_t handle) {
      if (const auto node = stale_.extract(handle)) unheard = node.mapped();
    });
  }
  if (unheard) Skip(op, caller, reports_.at(*unheard).cause);
  return unheard.has_value();
}

void Failures::NoteUndone(const v1::Op& op, Caller caller) {
  ForEachHandle(op, [&](Use use, uint64_t handle) {
    if (use == Use::kCreates) missing_[handle] = reports_.at(caller).cause;
    if (use == Use::kWrites) stale_[handle] = caller;
  });
}

absl::Status Failures::Take(Caller caller) {
  const auto node = reports_.extract(caller);
  if (!node) return absl::OkStatus();
  std::erase_if(stale_, [&](const auto& entry) { return entry.second == caller; });
  const Report& report = node.mapped();
  if (report.skipped == 0) return report.status;
  return {report.status.code(),
          absl::StrCat(report.status.message(), "; ", report.skipped,
                       report.skipped == 1 ? " later op was" : " later ops were", " skipped")};
}

absl::Status Failures::TakeForEndedThread() {
  for (const auto& entry : reports_) {
    if (HasEnded(entry.first)) return Take(entry.first);
  }
  return absl::OkStatus();
}

void Failures::Forget(absl::Span<const uint64_t> freed) {
  for (const uint64_t handle : freed) {
    missing_.erase(handle);
    stale_.erase(handle);
  }
}

}  // namespace linalgd::internal
