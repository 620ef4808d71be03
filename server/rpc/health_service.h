// The standard health service. gRPC has one, but that starts a pool of threads which take turns at
// polling every connection. Each turn wakes a cold core, which slows all small calls.
#pragma once

#include <atomic>
#include <string>

#include "core/sync/mutex.h"
#include "health.grpc.pb.h"

namespace linalgd::server {

// Says SERVING at first. Thread-safe.
class HealthService final : public grpc::health::v1::Health::Service {
 public:
  using Request = grpc::health::v1::HealthCheckRequest;
  using Response = grpc::health::v1::HealthCheckResponse;

  // Limited, since each Watch call takes a thread and needs no token.
  static constexpr int kMaxWatchers = 1024;

  void ReportNotServing();
  // Ends the Watch calls, for which a server that shuts down would wait.
  void Stop();

  grpc::Status Check(grpc::ServerContext* context, const Request* request,
                     Response* response) override;
  grpc::Status Watch(grpc::ServerContext* context, const Request* request,
                     grpc::ServerWriter<Response>* writer) override;

 private:
  Response::ServingStatus StatusOf(const std::string& service) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  ConditionVariable changed_;
  bool serving_ ABSL_GUARDED_BY(mutex_) = true;
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
  std::atomic<int> watchers_ = 0;
};

}  // namespace linalgd::server
