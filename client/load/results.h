// What a load test found, and whether that passes.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "client/load/driver.h"
#include "client/load/workload.h"

namespace linalgd::load {

inline constexpr std::array<double, 4> kPercentiles = {50, 90, 99, 99.9};

// What ops did on the server during a run, summed over its sessions.
struct ServerTime {
  double waiting_seconds = 0;
  double computing_seconds = 0;
};

// One run: a number of clients on one schedule.
struct Point {
  int clients = 1;
  Schedule schedule;
  Tally tally;
  // Every request, those of the set-up and the warm-up included.
  Counts made = {};
  // Missing if the server did not say.
  std::optional<ServerTime> server;
  std::optional<Tally> baseline;
};

struct Sweep {
  double Throughput(const Tally& tally) const {
    return tally.requests_per_second * workload.work_per_request;
  }
  // The headline figure and its unit.
  double Value(const Tally& tally) const {
    return workload.reports_latency ? Microseconds(tally.latency.Percentile(50))
                                    : Throughput(tally);
  }
  std::string unit() const { return workload.reports_latency ? "us" : workload.throughput_unit; }

  Workload workload;
  std::vector<Point> points;
};

// The server under test. These strings come from it, so escape them for display.
struct Target {
  std::string address;
  std::string transport;
  std::string device;
  std::string version;
};

// "linalgd 0.1.0 on cpu [...] at 127.0.0.1:50051, over tcp".
std::string Describe(const Target& target);

struct Thresholds {
  int64_t max_errors = 0;
  std::optional<Duration> max_p50;
  std::optional<Duration> max_p99;
  std::optional<double> min_throughput;
  std::optional<double> min_fairness;
};

// Why `point` fails, if it does. A wrong answer fails it whatever the thresholds are.
std::vector<std::string> Failures(const Sweep& sweep, const Point& point,
                                  const Thresholds& thresholds);

// "round_trip, 8 clients, 1.00k requests/s offered".
std::string Label(const Sweep& sweep, const Point& point);

// To three digits: "12.3k" and "1.50 ms".
std::string FormatNumber(double number);
std::string FormatMicroseconds(double microseconds);

// The cells of the table. They depend on `point` for whether it has a rate and a baseline.
std::vector<std::string> TableHead(const Sweep& sweep, const Point& point);
std::vector<std::string> TableRow(const Sweep& sweep, const Point& point);
// "UNAVAILABLE x 3: message", for each code.
std::vector<std::string> ErrorLines(const Errors& errors);

// One JSON object, without a line break.
std::string JsonLine(const Target& target, const Sweep& sweep, const Point& point,
                     const Thresholds& thresholds);

}  // namespace linalgd::load
