#include "server/rpc/health_service.h"

#include <chrono>

#include "absl/strings/str_cat.h"

namespace linalgd::server {

void HealthService::ReportNotServing() {
  const std::lock_guard lock(mutex_);
  serving_ = false;
  changed_.notify_all();
}

void HealthService::Stop() {
  const std::lock_guard lock(mutex_);
  stopped_ = true;
  changed_.notify_all();
}

HealthService::Response::ServingStatus HealthService::StatusOf(const std::string& service) const {
  if (!service.empty() && service != "linalgd.v1.LinalgService") return Response::SERVICE_UNKNOWN;
  return serving_ ? Response::SERVING : Response::NOT_SERVING;
}

grpc::Status HealthService::Check(grpc::ServerContext* /*context*/, const Request* request,
                                  Response* response) {
  const std::lock_guard lock(mutex_);
  response->set_status(StatusOf(request->service()));
  if (response->status() != Response::SERVICE_UNKNOWN) return grpc::Status::OK;
  return {grpc::StatusCode::NOT_FOUND, "service must be empty or linalgd.v1.LinalgService"};
}

grpc::Status HealthService::Watch(grpc::ServerContext* context, const Request* request,
                                  grpc::ServerWriter<Response>* writer) {
  // The synchronous API tells of a watcher that has left only when it is asked.
  constexpr std::chrono::seconds kAskInterval(2);
  std::unique_lock lock(mutex_);
  if (watchers_ >= kMaxWatchers) {
    return {grpc::StatusCode::RESOURCE_EXHAUSTED,
            absl::StrCat(kMaxWatchers, " Watch calls are open, which is the limit; use Check")};
  }
  ++watchers_;
  Response told;
  const auto has_news = [&] { return StatusOf(request->service()) != told.status(); };
  for (bool open = true; open && (!stopped_ || has_news());) {
    changed_.wait_for(lock, kAskInterval, [&] { return stopped_ || has_news(); });
    const bool tell = has_news();
    told.set_status(StatusOf(request->service()));
    lock.unlock();
    open = tell ? writer->Write(told) : !context->IsCancelled();
    lock.lock();
  }
  --watchers_;
  return {grpc::StatusCode::UNAVAILABLE, "the server is stopping"};
}

}  // namespace linalgd::server
