#include "client/load/load_run.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/load/bare_grpc.h"
#include "client/load/echo_process.h"
#include "client/load/html_report.h"
#include "client/load/session_clients.h"
#include "client/src/transport/channel.h"
#include "core/array/status_macros.h"

namespace linalgd::load {
namespace {

constexpr int kFailure = 1;

// Replaces the last line of standard error, if that is a terminal.
void ShowProgress(absl::string_view line) {
  if (isatty(STDERR_FILENO) != 0) absl::FPrintF(stderr, "\r%.79s\x1b[K", line);
}

void PrintMessage(std::string message) {
  // The message may quote the server, which must not send control characters to the terminal.
  std::replace_if(message.begin(), message.end(), absl::ascii_iscntrl, ' ');
  ShowProgress("");
  absl::FPrintF(stderr, "linalg-load: %s\n", message);
}

void PrintRow(const std::vector<std::string>& head, const std::vector<std::string>& cells) {
  constexpr int kWidestFigure = 7;
  for (size_t i = 0; i < cells.size(); ++i) {
    absl::PrintF("%s%*s", i == 0 ? "" : "  ", std::max<int>(head[i].size(), kWidestFigure),
                 cells[i]);
  }
  absl::PrintF("\n");
}

// Every client has connections of its own, and a shell's soft limit is often 1024 files.
void RaiseFileLimit() {
  if (rlimit limit; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

class LoadRun {
 public:
  explicit LoadRun(Plan plan) : plan_(std::move(plan)) {}

  absl::Status Start();
  absl::Status MeasureAll();
  // Reports the points measured so far. `ending` is what cut the run short, or OK.
  absl::Status WriteReport(const absl::Status& ending) const;
  bool passed() const { return passed_; }

 private:
  absl::Status Measure(const Sweep& sweep, Point& point) const;
  Tally DriveAndWatch(const Clients& clients, const Schedule& schedule,
                      const std::string& label) const;
  void Print(const Sweep& sweep);

  Plan plan_;
  std::unique_ptr<EchoProcess> echo_;
  ConnectOptions to_echo_;
  std::unique_ptr<LocalServer> local_server_;
  Target target_;
  std::vector<Sweep> sweeps_;
  bool passed_ = true;
};

absl::Status LoadRun::Start() {
  // Fail before the run if the report cannot be written.
  if (!plan_.report_path.empty() && !std::ofstream(plan_.report_path, std::ios::app)) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", plan_.report_path));
  }
  RaiseFileLimit();
  if (plan_.baseline) {
    LINALGD_ASSIGN_OR_RETURN(echo_, EchoProcess::Start());
  }
  if (plan_.local) {
    const std::string device = std::exchange(plan_.server.device, "");
    LINALGD_ASSIGN_OR_RETURN(local_server_,
                             LocalServer::Start({"--device", device.empty() ? "auto" : device}));
    plan_.server.address = local_server_->address();
  }
  LINALGD_ASSIGN_OR_RETURN(const auto endpoint, internal::Endpoint::From(plan_.server));
  const bool unix_socket = endpoint.address().starts_with("unix:");
  const bool tls = endpoint.uses_tls();
  if (echo_) {
    to_echo_ = echo_->Options(unix_socket, tls);
    to_echo_.max_connections = plan_.server.max_connections;
  }
  LINALGD_ASSIGN_OR_RETURN(const Session session, Session::Connect(plan_.server));
  LINALGD_ASSIGN_OR_RETURN(const ServerStatus status, GetServerStatus(plan_.server));
  target_ = {.address = endpoint.address(),
             .transport = absl::StrCat(unix_socket ? "unix" : "tcp", tls ? "+tls" : ""),
             .device = absl::StrCat(session.device_id(), " [", session.device_name(), "]"),
             .version = status.version};
  PrintMessage(Describe(target_));
  return absl::OkStatus();
}

absl::Status LoadRun::MeasureAll() {
  std::vector<std::optional<double>> rates(plan_.rates.begin(), plan_.rates.end());
  if (rates.empty()) rates.emplace_back();
  for (const Kind kind : plan_.workloads) {
    Sweep& sweep = sweeps_.emplace_back(Sweep{Workload::Of(kind, plan_.options)});
    for (const int clients : plan_.clients) {
      for (const std::optional<double>& rate : rates) {
        Point point{.clients = clients, .schedule = plan_.schedule};
        point.schedule.rate = rate;
        LINALGD_RETURN_IF_ERROR(WithContext(Label(sweep, point), Measure(sweep, point)));
        sweep.points.push_back(std::move(point));
        Print(sweep);
      }
    }
  }
  return absl::OkStatus();
}

absl::Status LoadRun::Measure(const Sweep& sweep, Point& point) const {
  const std::string label = Label(sweep, point);
  ShowProgress(label + ": setting up");
  LINALGD_ASSIGN_OR_RETURN(Clients clients,
                           ConnectClients(sweep.workload, point.clients, plan_.server, point.made));
  const absl::StatusOr<ServerStatus> before = GetServerStatus(plan_.server);
  point.tally = DriveAndWatch(clients, point.schedule, label);
  const absl::StatusOr<ServerStatus> after = GetServerStatus(plan_.server);
  if (before.ok() && after.ok() && after->computing_seconds >= before->computing_seconds) {
    point.server = {after->waiting_seconds - before->waiting_seconds,
                    after->computing_seconds - before->computing_seconds};
  }
  ShowProgress(label + ": checking");
  for (const auto& client : clients) point.tally.errors.Add(client->Verify());
  clients.clear();

  if (echo_) {
    LINALGD_ASSIGN_OR_RETURN(clients, ConnectEchoClients(sweep.workload, point.clients, to_echo_));
    point.baseline = DriveAndWatch(clients, point.schedule, "echo of " + label);
  }
  return absl::OkStatus();
}

Tally LoadRun::DriveAndWatch(const Clients& clients, const Schedule& schedule,
                             const std::string& label) const {
  const Duration end = schedule.warm_up + schedule.duration;
  Progress last{};
  return Drive(clients, schedule, [&](const Progress& now) {
    if (now.elapsed > end + plan_.timeout) {
      const std::string message = label + ": a request was still unanswered after --timeout";
      PrintMessage(message);
      WriteReport(absl::DeadlineExceededError(message)).IgnoreError();
      // A call that waits cannot be cancelled. The servers that this process started end with it.
      std::_Exit(kFailure);
    }
    ShowProgress(absl::StrFormat(
        "%s: %.0f/%.0f s, %s/s, %d errors%s", label, Seconds(now.elapsed), Seconds(end),
        FormatNumber((now.sent - last.sent) / Seconds(now.elapsed - last.elapsed)), now.errors,
        now.elapsed < schedule.warm_up ? ", warming up" : ""));
    last = now;
  });
}

void LoadRun::Print(const Sweep& sweep) {
  const Point& point = sweep.points.back();
  ShowProgress("");
  if (plan_.json) {
    absl::PrintF("%s\n", JsonLine(target_, sweep, point, plan_.thresholds));
  } else {
    const std::vector<std::string> head = TableHead(sweep, point);
    if (sweep.points.size() == 1) {
      absl::PrintF("%s%s: %s\n", sweeps_.size() > 1 ? "\n" : "", sweep.workload.name,
                   sweep.workload.description);
      PrintRow(head, head);
    }
    PrintRow(head, TableRow(sweep, point));
  }
  std::fflush(stdout);
  for (const std::string& line : ErrorLines(point.tally.errors)) PrintMessage(line);
  for (const std::string& failure : Failures(sweep, point, plan_.thresholds)) {
    PrintMessage(absl::StrCat("failed: ", Label(sweep, point), ": ", failure));
    passed_ = false;
  }
}

absl::Status LoadRun::WriteReport(const absl::Status& ending) const {
  if (plan_.report_path.empty()) return absl::OkStatus();
  std::ofstream file(plan_.report_path);
  file << HtmlReport(target_, sweeps_, plan_.thresholds, ending) << std::flush;
  return file ? absl::OkStatus()
              : absl::ErrnoToStatus(errno, absl::StrCat("cannot write ", plan_.report_path));
}

}  // namespace

int Run(Plan plan) {
  LoadRun run(std::move(plan));
  absl::Status status = run.Start();
  if (status.ok()) status = run.MeasureAll();
  status.Update(run.WriteReport(status));
  if (!status.ok()) PrintMessage(status.ToString(absl::StatusToStringMode::kWithNoExtraData));
  return status.ok() && run.passed() ? 0 : kFailure;
}

}  // namespace linalgd::load
