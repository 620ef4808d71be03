#include "server/rpc/health_service.h"

#include <chrono>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace linalgd::server {

void HealthService::ReportNotServing() {
  const MutexLock lock(mutex_);
  serving_ = false;
  changed_.NotifyAll();
}

void HealthService::Stop() {
  const MutexLock lock(mutex_);
  stopped_ = true;
  changed_.NotifyAll();
}

HealthService::Response::ServingStatus HealthService::StatusOf(const std::string& service) const {
  if (!service.empty() && service != "linalgd.v1.LinalgService") return Response::SERVICE_UNKNOWN;
  return serving_ ? Response::SERVING : Response::NOT_SERVING;
}

grpc::Status HealthService::Check(grpc::ServerContext* /*context*/, const Request* request,
                                  Response* response) {
  const MutexLock lock(mutex_);
  response->set_status(StatusOf(request->service()));
  if (response->status() != Response::SERVICE_UNKNOWN) return grpc::Status::OK;
  return {grpc::StatusCode::NOT_FOUND, "service must be empty or linalgd.v1.LinalgService"};
}

grpc::Status HealthService::Watch(grpc::ServerContext* context, const Request* request,
                                  grpc::ServerWriter<Response>* writer) {
  // Poll for cancellation, because the synchronous API has no callback for it.
  constexpr std::chrono::seconds kPollInterval(2);
  const absl::Cleanup leave = [this] { --watchers_; };
  if (++watchers_ > kMaxWatchers) {
    return {grpc::StatusCode::RESOURCE_EXHAUSTED,
            absl::StrCat(kMaxWatchers, " Watch calls are open, which is the limit; use Check")};
  }
  MutexLock lock(mutex_);
  Response last_sent;
  for (bool open = true; open;) {
    if (StatusOf(request->service()) == last_sent.status()) {
      if (stopped_) break;
      changed_.WaitUntil(mutex_, std::chrono::steady_clock::now() + kPollInterval);
    }
    const Response::ServingStatus status = StatusOf(request->service());
    const bool changed = status != last_sent.status();
    last_sent.set_status(status);
    lock.unlock();
    open = changed ? writer->Write(last_sent) : !context->IsCancelled();
    lock.lock();
  }
  return {grpc::StatusCode::UNAVAILABLE, "the server is stopping"};
}

}  // namespace linalgd::server
