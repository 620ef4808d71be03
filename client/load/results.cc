#include "client/load/results.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace linalgd::load {
namespace {

using Json = nlohmann::ordered_json;

std::string FormatTime(Duration time) { return FormatMicroseconds(Microseconds(time)); }

// `number` in the first of `units`, each a thousand times the last, that keeps it below 1000.
std::string InUnits(double number, absl::Span<const char* const> units) {
  size_t unit = 0;
  for (; number >= 999.5 && unit + 1 < units.size(); ++unit) number /= 1000;
  if (number < 1) return absl::StrFormat("%.3g%s", number, units[unit]);
  return absl::StrFormat("%.*f%s", (number < 99.95) + (number < 9.995), number, units[unit]);
}

// As a share of the time that requests were in flight.
double Share(double seconds, const Tally& tally) {
  return tally.sent == 0 ? 0 : seconds / Seconds(tally.in_flight);
}

Json LatencyJson(const Histogram& latency) {
  Json json;
  for (const double percent : kPercentiles) {
    json[absl::StrCat("p", percent)] = Microseconds(latency.Percentile(percent));
  }
  json["max"] = Microseconds(latency.Percentile(100));
  return json;
}

}  // namespace

std::string Describe(const Target& target) {
  return absl::StrCat("linalgd ", target.version, " on ", target.device, " at ", target.address,
                      ", over ", target.transport);
}

std::vector<std::string> Failures(const Sweep& sweep, const Point& point,
                                  const Thresholds& thresholds) {
  const Tally& tally = point.tally;
  std::vector<std::string> failures;
  const auto fail = [&](const std::string& what, const std::string& found, const char* flag,
                        const std::string& limit) {
    failures.push_back(absl::StrCat(what, " ", found, ", but ", flag, " is ", limit));
  };
  if (tally.errors.by_code.contains(absl::StatusCode::kDataLoss)) {
    failures.emplace_back("an answer was wrong");
  } else if (tally.errors.total() > thresholds.max_errors) {
    fail("errors are", absl::StrCat(tally.errors.total()), "--max-errors",
         absl::StrCat(thresholds.max_errors));
  }
  if (point.baseline && point.baseline->errors.total() > 0) {
    failures.push_back("the echo failed with " + ErrorLines(point.baseline->errors).front());
  }
  if (tally.latency.count() == tally.unsent) {
    failures.emplace_back("no request was answered after the warm-up");
    return failures;
  }
  const auto check_latency = [&](int percent, const char* flag, std::optional<Duration> limit) {
    const Duration found = tally.latency.Percentile(percent);
    if (limit && found > *limit) {
      fail(absl::StrCat("p", percent, " is"), FormatTime(found), flag, FormatTime(*limit));
    }
  };
  check_latency(50, "--max-p50", thresholds.max_p50);
  check_latency(99, "--max-p99", thresholds.max_p99);
  if (sweep.Throughput(tally) < thresholds.min_throughput.value_or(0)) {
    fail("throughput is",
         absl::StrCat(FormatNumber(sweep.Throughput(tally)), " ", sweep.workload.throughput_unit),
         "--min-throughput", FormatNumber(*thresholds.min_throughput));
  }
  if (tally.fairness < thresholds.min_fairness.value_or(0)) {
    fail("fairness is", FormatNumber(tally.fairness), "--min-fairness",
         FormatNumber(*thresholds.min_fairness));
  }
  return failures;
}

std::string Label(const Sweep& sweep, const Point& point) {
  std::string label = absl::StrCat(sweep.workload.name, ", ", point.clients,
                                   point.clients == 1 ? " client" : " clients");
  if (point.schedule.rate) {
    absl::StrAppend(&label, ", ", FormatNumber(*point.schedule.rate), " requests/s offered");
  }
  return label;
}

std::string FormatNumber(double number) { return InUnits(number, {"", "k", "M", "G"}); }

std::string FormatMicroseconds(double microseconds) {
  return InUnits(microseconds, {" us", " ms", " s"});
}

std::vector<std::string> TableHead(const Sweep& sweep, const Point& point) {
  std::vector<std::string> cells = {"clients"};
  if (point.schedule.rate) cells.insert(cells.end(), {"offered", "unsent"});
  cells.push_back(sweep.workload.throughput_unit);
  for (const double percent : kPercentiles) cells.push_back(absl::StrCat("p", percent));
  cells.insert(cells.end(), {"errors", "fairness", "waiting", "computing"});
  if (point.baseline) {
    cells.insert(cells.end(), {sweep.workload.reports_latency ? "echo p50" : "echo rate", "ratio"});
  }
  return cells;
}

std::vector<std::string> TableRow(const Sweep& sweep, const Point& point) {
  const Tally& tally = point.tally;
  std::vector<std::string> cells = {absl::StrCat(point.clients)};
  if (point.schedule.rate) {
    cells.insert(cells.end(), {FormatNumber(*point.schedule.rate), absl::StrCat(tally.unsent)});
  }
  cells.push_back(FormatNumber(sweep.Throughput(tally)));
  for (const double percent : kPercentiles) {
    cells.push_back(tally.latency.count() ? FormatTime(tally.latency.Percentile(percent)) : "-");
  }
  cells.push_back(absl::StrCat(tally.errors.total()));
  cells.push_back(absl::StrFormat("%.2f", tally.fairness));
  for (const auto part : {&ServerTime::waiting_seconds, &ServerTime::computing_seconds}) {
    cells.push_back(
        point.server ? absl::StrFormat("%.0f%%", 100 * Share(*point.server.*part, tally)) : "-");
  }
  if (point.baseline) {
    const double echo = sweep.Value(*point.baseline);
    cells.push_back(sweep.workload.reports_latency ? FormatMicroseconds(echo) : FormatNumber(echo));
    cells.push_back(echo > 0 ? FormatNumber(sweep.Value(tally) / echo) : "-");
  }
  return cells;
}

std::vector<std::string> ErrorLines(const Errors& errors) {
  std::vector<std::string> lines;
  lines.reserve(errors.by_code.size());
  for (const auto& [code, kind] : errors.by_code) {
    lines.push_back(
        absl::StrCat(absl::StatusCodeToString(code), " x ", kind.count, ": ", kind.example));
  }
  return lines;
}

std::string JsonLine(const Target& target, const Sweep& sweep, const Point& point,
                     const Thresholds& thresholds) {
  const Tally& tally = point.tally;
  Json json;
  json["case"] = sweep.workload.name;
  json["clients"] = point.clients;
  json["value"] = sweep.Value(tally);
  json["unit"] = sweep.unit();
  json["errors"] = tally.errors.total();
  if (point.baseline) {
    json["baseline_value"] = sweep.Value(*point.baseline);
    json["baseline_latency_us"] = LatencyJson(point.baseline->latency);
  }
  if (point.schedule.rate) {
    json["rate"] = *point.schedule.rate;
    json["unsent"] = tally.unsent;
  }
  json["requests"] = tally.latency.count() - tally.unsent;
  json["requests_made"] = Json::object();
  for (const auto& [kind, count] : point.made) {
    if (count > 0) json["requests_made"][NameOf(kind)] = count;
  }
  json["requests_per_second"] = tally.requests_per_second;
  json["latency_us"] = LatencyJson(tally.latency);
  json["fairness"] = tally.fairness;
  if (point.server) {
    json["waiting_share"] = Share(point.server->waiting_seconds, tally);
    json["computing_share"] = Share(point.server->computing_seconds, tally);
  }
  json["errors_by_code"] = Json::object();
  for (const auto& [code, kind] : tally.errors.by_code) {
    json["errors_by_code"][absl::StatusCodeToString(code)] = kind.count;
  }
  json["failures"] = Failures(sweep, point, thresholds);
  json["request"] = sweep.workload.description;
  json["seconds"] = Seconds(point.schedule.duration);
  json["transport"] = target.transport;
  json["device"] = target.device;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace linalgd::load
