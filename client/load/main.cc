// The command line of `linalg-load`.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "client/cli/choices.h"
#include "client/cli/connection_flags.h"
#include "client/load/load_run.h"

namespace linalgd::load {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

constexpr const char* kFooter = R"(Workloads, by what one request is:
  round_trip   the mean of a small array, read back
  unary        the same by one unary call
  pipelined    --depth small ops, and then their result
  upload       an array of --size bytes
  download     the same, back
  factorize    a factorization of --count matrices of --order, and a solve
  solve        a solve with a published factorization of --order
  mix          one of those, picked by --mix

Examples:
  linalg-load round_trip --local --baseline --duration 2s
  linalg-load mix --address gpu-host:50051 --clients 1,8,64 --report mix.html
  linalg-load solve --clients 16 --rate 1000,4000 --max-p99 5ms --json

Exit status: 0, 1 for a wrong answer, a missed threshold or another failure, 2 for bad usage.)";

[[noreturn]] void Refuse(const std::string& name, const std::string& expected,
                         const std::string& text) {
  throw CLI::ValidationError(name, absl::StrCat("expected ", expected, ", not \"", text, "\""));
}

Kind ParseKind(const std::string& name, const std::string& text) {
  std::vector<std::string> names;
  for (const KindRow& row : kKinds) {
    if (text == row.name) return row.kind;
    names.emplace_back(row.name);
  }
  Refuse(name, "one of " + absl::StrJoin(names, ", "), text);
}

// Refuses NaN too, which CLI::Range lets pass.
double ParseNumber(const std::string& name, const std::string& text, double low, double high) {
  if (double number = 0; absl::SimpleAtod(text, &number) && number >= low && number <= high) {
    return number;
  }
  Refuse(name, absl::StrCat("a number from ", low, " to ", high), text);
}

std::map<Kind, double> ParseWeights(const std::string& text) {
  std::map<Kind, double> weights;
  for (const absl::string_view item : absl::StrSplit(text, ',')) {
    const std::pair<std::string, std::string> pair = absl::StrSplit(item, absl::MaxSplits('=', 1));
    const Kind kind = ParseKind("--mix", pair.first);
    if (kind == Kind::kMix) Refuse("--mix", "another workload than the mix", text);
    if (const double weight = ParseNumber("--mix", pair.second, 0, 1e6); weight > 0) {
      weights[kind] = weight;
    }
  }
  if (weights.empty()) Refuse("--mix", "a weight above 0", text);
  return weights;
}

CLI::Option* AddText(CLI::App& app, const std::string& name, const std::string& type,
                     const std::string& help,
                     const std::function<void(const std::string&)>& store) {
  return app.add_option_function<std::string>(name, store, help)->type_name(type);
}

template <typename Target>
void AddChoice(CLI::App& app, const std::string& name, Target& target,
               const std::vector<cli::Choice<Target>>& choices, const std::string& help) {
  std::vector<std::string> words;
  words.reserve(choices.size());
  for (const auto& choice : choices) words.push_back(choice.word);
  AddText(app, name, absl::StrJoin(words, "|"), help, [=, &target](const std::string& text) {
    const auto found = std::find(words.begin(), words.end(), text);
    if (found == words.end()) Refuse(name, cli::ListInWords(words, "or"), text);
    target = choices[found - words.begin()].value;
  });
}

template <typename Target>
CLI::Option* AddTime(CLI::App& app, const std::string& name, Target& target,
                     const std::string& help) {
  return AddText(app, name, "TIME", help, [name, &target](const std::string& text) {
    absl::Duration time;
    if (!absl::ParseDuration(text, &time) || time < absl::ZeroDuration() ||
        time > absl::Hours(720)) {
      Refuse(name, "a time such as 500us or 10s, up to 720h", text);
    }
    target = absl::ToChronoNanoseconds(time);
  });
}

template <typename Target>
CLI::Option* AddCount(CLI::App& app, const std::string& name, Target& target, int64_t low,
                      int64_t high, const std::string& help) {
  return app.add_option_function<int64_t>(
                name, [&target](int64_t count) { target = count; }, help)
      ->check(CLI::Range(low, high).description(""));
}

void DefineLoad(CLI::App& app, Plan& plan) {
  app.option_defaults()->group("Load");
  AddText(app, "--clients", "N,...", "The numbers of clients to try (default: 1)",
          [&plan](const std::string& text) {
            constexpr int kMaxClients = 4096;
            plan.clients.clear();
            for (const absl::string_view item : absl::StrSplit(text, ',')) {
              int& count = plan.clients.emplace_back();
              if (!absl::SimpleAtoi(item, &count) || count < 1 || count > kMaxClients) {
                Refuse("--clients", absl::StrCat("counts from 1 to ", kMaxClients), text);
              }
            }
          });
  CLI::Option* rate =
      AddText(app, "--rate", "R,...", "An open loop: requests a second from all clients together",
              [&plan](const std::string& text) {
                for (const absl::string_view item : absl::StrSplit(text, ',')) {
                  plan.rates.push_back(ParseNumber("--rate", std::string(item), 1e-3, 1e7));
                }
              });
  AddTime(app, "--pause", plan.schedule.pause, "In a closed loop, the rest before each request")
      ->excludes(rate);
  AddTime(app, "--duration", plan.schedule.duration, "Of each measurement (default: 10s)");
  AddTime(app, "--warm-up", plan.schedule.warm_up,
          "Before each (default: a fifth of the duration, up to 1s)");
  AddTime(app, "--timeout", plan.timeout, "The wait for the last answers (default: 60s)");
  app.add_flag("--baseline", plan.baseline, "Also send the same traffic to a bare gRPC echo");
}

void DefineRequests(CLI::App& app, WorkloadOptions& options) {
  app.option_defaults()->group("Requests");
  AddCount(app, "--size", options.bytes, 1, int64_t{1} << 40, "Of a transfer (default: 64MiB)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE");
  AddCount(app, "--depth", options.depth, 1, 1 << 20, "Pipelined ops (default: 4096)");
  AddCount(app, "--order", options.order, 1, 1 << 16, "Of a matrix (default: 32; 512 for solve)");
  AddCount(app, "--count", options.count, 1, 1 << 24, "Matrices to factorize (default: 1024)");
  AddChoice(app, "--method", options.method, cli::MethodChoices(), "(default: lu)");
  AddChoice(app, "--dtype", options.dtype, cli::PrecisionChoices(), "(default: f64)");
  app.add_flag("--from-host", options.from_host, "Upload the matrices for each factorization");
  AddText(app, "--mix", "WORKLOAD=WEIGHT,...", "Such as round_trip=9,solve=1",
          [&options](const std::string& text) { options.weights = ParseWeights(text); });
}

void DefineResults(CLI::App& app, Plan& plan) {
  app.option_defaults()->group("Results");
  Thresholds& limits = plan.thresholds;
  app.add_flag("--json", plan.json, "Print one JSON object a line, not a table");
  app.add_option("--report", plan.report_path, "Write an HTML page with plots")->type_name("FILE");
  AddCount(app, "--max-errors", limits.max_errors, 0, INT64_MAX, "Fail above this (default: 0)");
  AddTime(app, "--max-p50", limits.max_p50, "Fail above this median latency");
  AddTime(app, "--max-p99", limits.max_p99, "Fail above this 99th percentile");
  AddText(app, "--min-throughput", "NUMBER", "Fail below this, in the table's unit",
          [&limits](const std::string& text) {
            limits.min_throughput = ParseNumber("--min-throughput", text, 0, 1e15);
          });
  AddText(app, "--min-fairness", "NUMBER", "Fail if a client gets less of the median share",
          [&limits](const std::string& text) {
            limits.min_fairness = ParseNumber("--min-fairness", text, 0, 1);
          });
}

int Main(int argc, char** argv) {
  CLI::App app("Puts a linalgd server under load, checks its answers and times them",
               "linalg-load");
  app.set_version_flag("--version", "linalg-load " LINALG_VERSION);
  app.footer(kFooter);
  Plan plan;
  std::vector<std::string> names;
  app.add_option("WORKLOAD", names, "One or more of those below")->required()->type_name("");
  cli::ConnectionFlags connection;
  cli::DefineConnection(app, connection);
  int max_connections = ConnectOptions().max_connections;
  AddCount(app, "--max-connections", max_connections, 1, 32, "For each transfer (default: 8)");
  DefineLoad(app, plan);
  DefineRequests(app, plan.options);
  DefineResults(app, plan);

  Schedule& schedule = plan.schedule;
  try {
    app.parse(argc, argv);
    for (const std::string& name : names) plan.workloads.push_back(ParseKind("WORKLOAD", name));
    if (schedule.duration == Duration::zero()) Refuse("--duration", "a time above 0", "0");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  if (app.count("--warm-up") == 0) {
    schedule.warm_up = std::min(schedule.warm_up, schedule.duration / 5);
  }
  // A private server starts later, since the echo must be forked first.
  plan.local = std::exchange(connection.local, false);
  const absl::StatusOr<cli::Target> server = cli::ResolveTarget(connection);
  if (!server.ok()) {
    absl::FPrintF(stderr, "linalg-load: %s\n", server.status().message());
    return kFailure;
  }
  plan.server = server->options;
  plan.server.max_connections = max_connections;
  try {
    return Run(std::move(plan));
  } catch (const std::exception& error) {
    absl::FPrintF(stderr, "linalg-load: this host is out of memory or threads: %s\n", error.what());
    return kFailure;
  }
}

}  // namespace
}  // namespace linalgd::load

int main(int argc, char** argv) { return linalgd::load::Main(argc, argv); }
