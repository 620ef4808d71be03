#include "server/telemetry/metrics.h"

#include <prometheus/collectable.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <exception>
#include <map>
#include <utility>
#include <vector>

#include "core/array/status_macros.h"
#include "server/rpc/acceptor.h"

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

// What the server holds at the moment of a scrape.
class Holdings final : public prometheus::Collectable {
 public:
  Holdings(const Registry& registry, const Tenants& tenants)
      : registry_(registry), tenants_(tenants) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    prometheus::Registry set;
    const auto gauge = [&](const char* name, const char* help, const prometheus::Labels& labels,
                           int64_t value) {
      Declare(prometheus::BuildGauge(), set, name, help).Add(labels).Set(value);
    };
    const auto counter = [&](const char* name, const char* help, double value) {
      Declare(prometheus::BuildCounter(), set, name, help).Add({}).Increment(value);
    };
    const v1::GetStatusResponse status = registry_.Status();
    gauge("build_info", "Always 1.", {{"version", status.version()}}, 1);
    gauge("serving", "1 while new sessions are taken.", {}, registry_.is_serving() ? 1 : 0);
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
    for (const std::shared_ptr<Tenant>& tenant : tenants_.All()) {
      const prometheus::Labels labels = {{"tenant", tenant->name}};
      gauge("sessions", "Open sessions.", labels, tenant->sessions.open());
      gauge("tenant_memory_used_bytes", "Memory in use, on all devices.", labels,
            tenant->memory->used());
      if (const int64_t limit = tenant->memory->limit(); limit < INT64_MAX) {
        gauge("tenant_memory_limit_bytes", "The tenant's memory_limit.", labels, limit);
      }
    }
    return set.Collect();
  }

 private:
  const Registry& registry_;
  const Tenants& tenants_;
};

class PrometheusMetrics final : public Metrics {
 public:
  PrometheusMetrics(const std::string& host, const std::string& endpoint)
      : exposer_({"listening_ports", endpoint, "num_threads", "2", "request_timeout_ms", "5000"}),
        address_(absl::StrCat(host, ":", exposer_.GetListeningPorts().at(0))) {
    const Histogram::BucketBoundaries bounds = {1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01,
                                                0.03, 0.1,  0.3,  1,    3,    10,   30};
    auto& call_times = Declare(prometheus::BuildHistogram(), *set_, "call_seconds",
                               "Time from the start of a unary call to its answer.");
    const auto& service = *v1::RunRequest::descriptor()->file()->service(0);
    for (int i = 0; i < service.method_count(); ++i) {
      const auto& method = *service.method(i);
      const std::string name(method.name());
      const bool unary = !method.client_streaming() && !method.server_streaming();
      methods_[name] = {name, &calls_.Add({{"method", name}, {"code", "OK"}}),
                        unary ? &call_times.Add({{"method", name}}, bounds) : nullptr};
    }

    auto& ops = Declare(prometheus::BuildCounter(), *set_, "ops_total", "Ops run, failed or not.");
    auto& op_times = Declare(prometheus::BuildHistogram(), *set_, "op_seconds",
                             "Time to queue an op's work and, if a result goes back, to get that.");
    const auto& kinds = *v1::Op::descriptor()->FindOneofByName("kind");
    for (int i = 0; i <= kinds.field_count(); ++i) {
      const auto* field = i < kinds.field_count() ? kinds.field(i) : nullptr;
      const std::string name = field != nullptr ? std::string(field->name()) : "unknown";
      kinds_[field != nullptr ? field->number() : v1::Op::KIND_NOT_SET] = {
          name, &ops.Add({{"op", name}}), &op_times.Add({{"op", name}}, bounds)};
    }
    exposer_.RegisterCollectable(set_);
  }

  const std::string& address() const override { return address_; }

  std::shared_ptr<void> Watch(const Registry& registry, const Tenants& tenants) override {
    const auto holdings = std::make_shared<Holdings>(registry, tenants);
    exposer_.RegisterCollectable(holdings);
    // Removing waits for a scrape that is under way.
    return {nullptr, [this, holdings](void*) { exposer_.RemoveCollectable(holdings); }};
  }

  void CountCall(std::string_view method, absl::StatusCode code, Seconds time) override {
    const Series& series = methods_.find(method)->second;
    if (series.time != nullptr) series.time->Observe(time.count());
    if (code == absl::StatusCode::kOk) {
      series.count->Increment();
    } else {
      calls_.Add({{"method", series.name}, {"code", absl::StatusCodeToString(code)}}).Increment();
    }
  }

  void CountOp(v1::Op::KindCase kind, absl::StatusCode code, Seconds time) override {
    const Series& series = kinds_.at(kind);
    series.count->Increment();
    series.time->Observe(time.count());
    if (code == absl::StatusCode::kOk) return;
    op_errors_.Add({{"op", series.name}, {"code", absl::StatusCodeToString(code)}}).Increment();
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

  const std::shared_ptr<prometheus::Registry> set_ = std::make_shared<prometheus::Registry>();
  Family<Counter>& calls_ =
      Declare(prometheus::BuildCounter(), *set_, "calls_total", "Calls that have ended.");
  Family<Counter>& op_errors_ =
      Declare(prometheus::BuildCounter(), *set_, "op_errors_total", "Ops that failed.");
  Family<Counter>& bytes_ = Declare(prometheus::BuildCounter(), *set_, "transferred_bytes_total",
                                    "Bytes of arrays, inline or in chunks.");
  Counter& uploaded_ = bytes_.Add({{"direction", "upload"}});
  Counter& downloaded_ = bytes_.Add({{"direction", "download"}});
  std::map<std::string, Series, std::less<>> methods_;
  std::map<int, Series> kinds_;
  prometheus::Exposer exposer_;
  const std::string address_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Metrics>> Metrics::Listen(const std::string& address) {
  if (address.starts_with("unix:")) {
    return InvalidArgument("--metrics takes HOST:PORT, not ", address);
  }
  // The HTTP server gives no cause for a failure, and reads more than addresses into its setting.
  LINALGD_RETURN_IF_ERROR(Acceptor::Bind(address).status());
  const size_t colon = address.rfind(':');
  const std::string host = address.substr(0, colon);
  // With a plus it takes IPv4 too, as our other ports do.
  const std::string endpoint = host == "[::]" ? "+" + address.substr(colon + 1) : address;
  try {
    return std::make_unique<PrometheusMetrics>(host, endpoint);
  } catch (const std::exception& error) {
    return absl::UnavailableError(absl::StrCat("cannot listen on ", address, ": ", error.what()));
  }
}

}  // namespace linalgd::server
