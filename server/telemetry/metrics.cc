#include "server/telemetry/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/summary.h>
#include <prometheus/text_serializer.h>

#include <chrono>
#include <map>
#include <new>
#include <utility>
#include <vector>

#include "core/array/status_macros.h"
#include "core/sync/mutex.h"
#include "server/telemetry/metrics_endpoint.h"

namespace linalgd::server {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Histogram;

template <typename Builder>
auto& Declare(Builder builder, prometheus::Registry& set, const std::string& name,
              const std::string& help) {
  return builder.Name("linalgd_" + name).Help(help).Register(set);
}

std::vector<prometheus::MetricFamily> Collect(const Usage& usage) {
  prometheus::Registry set;
  const auto gauge = [&](const char* name, const char* help, const prometheus::Labels& labels,
                         int64_t value) {
    Declare(prometheus::BuildGauge(), set, name, help).Add(labels).Set(value);
  };
  const auto counter = [&](const char* name, const char* help, double value,
                           const prometheus::Labels& labels = {}) {
    Declare(prometheus::BuildCounter(), set, name, help).Add(labels).Increment(value);
  };
  const v1::GetStatusResponse& status = usage.status;
  gauge("build_info", "Always 1.", {{"version", status.version()}}, 1);
  gauge("serving", "1 while new sessions are taken.", {}, usage.serving ? 1 : 0);
  counter("waiting_seconds_total", "Time that calls waited for their session's turn.",
          status.waiting_seconds());
  counter("computing_seconds_total", "Time that calls ran ops, waits for the device included.",
          status.computing_seconds());
  for (const v1::Device& device : status.devices()) {
    const prometheus::Labels labels = {{"device", device.id()}};
    gauge("device_memory_used_bytes", "Memory in use.", labels, device.memory_used_bytes());
    gauge("device_memory_limit_bytes", "Memory that may be used.", labels,
          device.memory_limit_bytes());
  }
  for (const Usage::OfTenant& tenant : usage.tenants) {
    const prometheus::Labels labels = {{"tenant", tenant.name}};
    gauge("sessions", "Open sessions.", labels, tenant.sessions);
    gauge("tenant_memory_used_bytes", "Memory in use, on all devices.", labels, tenant.memory_used);
    gauge("tenant_share", "The tenant's share.", labels, tenant.share);
    counter("tenant_device_seconds_total", "Device time: measured for long ops, else estimated.",
            tenant.device_seconds, labels);
    counter("tenant_queued_seconds_total", "Time that ops waited in a device's queue.",
            tenant.queued_seconds, labels);
    counter("tenant_merged_solves_total", "Solves that shared a pass with another.",
            static_cast<double>(tenant.merged_solves), labels);
    if (tenant.memory_limit < INT64_MAX) {
      gauge("tenant_memory_limit_bytes", "The tenant's memory_limit.", labels, tenant.memory_limit);
    }
  }
  return set.Collect();
}

// Metrics of the scrapes themselves, under the names that prometheus-cpp's own server gives them.
class ScrapeMetrics {
 public:
  explicit ScrapeMetrics(prometheus::Registry& set)
      : bytes_(prometheus::BuildCounter()
                   .Name("exposer_transferred_bytes_total")
                   .Help("Bytes of the pages served, before compression.")
                   .Register(set)
                   .Add({})),
        count_(prometheus::BuildCounter()
                   .Name("exposer_scrapes_total")
                   .Help("Scrapes served.")
                   .Register(set)
                   .Add({})),
        time_(prometheus::BuildSummary()
                  .Name("exposer_request_latencies")
                  .Help("Microseconds to render a page.")
                  .Register(set)
                  .Add({},
                       prometheus::Summary::Quantiles{{0.5, 0.05}, {0.9, 0.01}, {0.99, 0.001}})) {}

  void Count(size_t bytes, std::chrono::duration<double, std::micro> time) {
    bytes_.Increment(static_cast<double>(bytes));
    count_.Increment();
    time_.Observe(time.count());
  }

 private:
  Counter& bytes_;
  Counter& count_;
  prometheus::Summary& time_;
};

class PrometheusMetrics final : public Metrics {
 public:
  PrometheusMetrics() {
    const Histogram::BucketBoundaries bounds = {1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01,
                                                0.03, 0.1,  0.3,  1,    3,    10,   30};
    auto& call_times = Declare(prometheus::BuildHistogram(), set_, "call_seconds",
                               "Time from the start of a unary call to its answer.");
    const auto& service = *v1::RunRequest::descriptor()->file()->service(0);
    for (int i = 0; i < service.method_count(); ++i) {
      const auto& method = *service.method(i);
      const std::string name(method.name());
      const bool unary = !method.client_streaming() && !method.server_streaming();
      methods_[name] = {name, &calls_.Add({{"method", name}, {"code", "OK"}}),
                        unary ? &call_times.Add({{"method", name}}, bounds) : nullptr};
    }

    auto& ops = Declare(prometheus::BuildCounter(), set_, "ops_total", "Ops run, failed or not.");
    auto& op_times = Declare(prometheus::BuildHistogram(), set_, "op_seconds",
                             "Time to queue an op's work and, if a result goes back, to get that.");
    const auto& kinds = *v1::Op::descriptor()->FindOneofByName("kind");
    for (int i = 0; i <= kinds.field_count(); ++i) {
      const auto* field = i < kinds.field_count() ? kinds.field(i) : nullptr;
      const std::string name = field != nullptr ? std::string(field->name()) : "unknown";
      kinds_[field != nullptr ? field->number() : v1::Op::KIND_NOT_SET] = {
          name, &ops.Add({{"op", name}}), &op_times.Add({{"op", name}}, bounds)};
    }
  }

  absl::Status Start(int socket) {
    LINALGD_ASSIGN_OR_RETURN(endpoint_,
                             MetricsEndpoint::Start(socket, [this] { return Render(); }));
    return absl::OkStatus();
  }

  std::shared_ptr<void> ReportUsage(std::function<Usage()> usage) override {
    SetUsage(std::move(usage));
    return {nullptr, [this](void*) { SetUsage(nullptr); }};
  }

  void CountCall(std::string_view method, absl::StatusCode code, Seconds time) override {
    const Series& series = methods_.find(method)->second;
    if (series.time != nullptr) series.time->Observe(time.count());
    if (code == absl::StatusCode::kOk) {
      series.count->Increment();
    } else {
      CountFailure(calls_, "method", series.name, code);
    }
  }

  void CountOp(v1::Op::KindCase kind, absl::StatusCode code, Seconds time) override {
    const Series& series = kinds_.at(kind);
    series.count->Increment();
    series.time->Observe(time.count());
    if (code != absl::StatusCode::kOk) CountFailure(op_errors_, "op", series.name, code);
  }

  void CountBytes(Direction direction, int64_t size) override {
    (direction == Direction::kUpload ? uploaded_ : downloaded_).Increment(size);
  }

 private:
  // Looked up once, since finding a series by its labels takes a lock and allocates.
  struct Series {
    std::string name;
    Counter* count = nullptr;
    Histogram* time = nullptr;
  };

  static void CountFailure(Family<Counter>& family, const char* label, const std::string& name,
                           absl::StatusCode code) {
    try {
      family.Add({{label, name}, {"code", absl::StatusCodeToString(code)}}).Increment();
    } catch (const std::bad_alloc&) {
      return;  // The caller must still learn of its failure.
    }
  }

  // Waits for a scrape that is under way.
  void SetUsage(std::function<Usage()> usage) {
    const MutexLock lock(mutex_);
    usage_ = std::move(usage);
  }

  std::string Render() {
    const Clock::time_point start = Clock::now();
    const prometheus::TextSerializer serializer;
    std::string page = serializer.Serialize(set_.Collect());
    const MutexLock lock(mutex_);
    if (usage_) page += serializer.Serialize(Collect(usage_()));
    scrapes_.Count(page.size(), Clock::now() - start);
    return page;
  }

  prometheus::Registry set_;
  ScrapeMetrics scrapes_{set_};
  Family<Counter>& calls_ =
      Declare(prometheus::BuildCounter(), set_, "calls_total", "Calls that have ended.");
  Family<Counter>& op_errors_ =
      Declare(prometheus::BuildCounter(), set_, "op_errors_total", "Ops that failed.");
  Family<Counter>& bytes_ = Declare(prometheus::BuildCounter(), set_, "transferred_bytes_total",
                                    "Bytes of arrays, inline or in chunks.");
  Counter& uploaded_ = bytes_.Add({{"direction", "upload"}});
  Counter& downloaded_ = bytes_.Add({{"direction", "download"}});
  std::map<std::string, Series, std::less<>> methods_;
  std::map<int, Series> kinds_;
  Mutex mutex_;
  std::function<Usage()> usage_ ABSL_GUARDED_BY(mutex_);
  std::unique_ptr<MetricsEndpoint> endpoint_;  // Last, since its thread uses the rest.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Metrics>> Metrics::Serve(int socket) {
  auto metrics = std::make_unique<PrometheusMetrics>();
  LINALGD_RETURN_IF_ERROR(metrics->Start(socket));
  return metrics;
}

}  // namespace linalgd::server
