#include "server/rpc/grpc_log.h"

#include <spdlog/spdlog.h>

#include <string>

#include "absl/strings/escaping.h"

// gRPC has logged through Abseil since 1.65.
#ifdef LINALGD_GRPC_LOGS_THROUGH_ABSEIL
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#else
#include <grpc/support/log.h>
#endif

namespace linalgd::server {
namespace {

// A line may quote what a client has sent.
void Forward(bool is_trouble, absl::string_view message) {
  spdlog::log(is_trouble ? spdlog::level::warn : spdlog::level::debug, "gRPC: {}",
              absl::CHexEscape(message));
}

}  // namespace

void CaptureGrpcLog() {
#ifdef LINALGD_GRPC_LOGS_THROUGH_ABSEIL
  struct Sink final : absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      Forward(entry.log_severity() >= absl::LogSeverity::kWarning, entry.text_message());
    }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(new Sink);
#else
  gpr_set_log_function([](gpr_log_func_args* entry) {
    Forward(entry->severity == GPR_LOG_SEVERITY_ERROR, entry->message);
  });
#endif
}

}  // namespace linalgd::server
