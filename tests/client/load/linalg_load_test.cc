// Runs the `linalg-load` beside this program against servers of the test's own, on the device that
// LINALGD_TEST_DEVICE names, or else on the CPU.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/load/workload.h"
#include "linalgd/client.h"
#include "tests/client/io/test_files.h"
#include "tests/server/support/authority.h"
#include "tests/server/support/server_process.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

std::string Device() {
  const char* device = std::getenv("LINALGD_TEST_DEVICE");
  return device ? device : "cpu";
}

class LinalgLoadTest : public testing::Test {
 protected:
  void StartServer(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--device", Device()});
    server_ = Must(LocalServer::Start(flags));
  }

  // Returns the exit status. `after_first_line` runs once the program has printed a result.
  int Load(const std::string& arguments, const std::function<void()>& after_first_line = [] {}) {
    const std::string programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    const std::string address = server_ ? server_->address() : "unix:" + folder_.Path("nobody");
    const std::string command =
        absl::StrCat("cd '", folder_.Path(""), "' && LINALGD_ADDRESS='", address, "' '", programs,
                     "/linalg-load' ", arguments, " 2>errors");
    FILE* const pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor)
    Must(pipe != nullptr);
    out_.clear();
    for (char line[4096]; std::fgets(line, sizeof(line), pipe) != nullptr; out_ += line) {
      if (out_.empty()) after_first_line();
    }
    const int status = pclose(pipe);
    err_ = ContentOf(folder_.Path("errors"));
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  std::vector<json> Lines() const {
    std::vector<json> lines;
    for (const absl::string_view line : absl::StrSplit(out_, '\n', absl::SkipEmpty())) {
      lines.push_back(json::parse(std::string(line)));
    }
    return lines;
  }

  ScratchFolder folder_;
  std::unique_ptr<LocalServer> server_;
  std::string out_;
  std::string err_;
};

class EachWorkloadTest : public LinalgLoadTest, public testing::WithParamInterface<const char*> {};

TEST_P(EachWorkloadTest, RunsBesideItsEchoAndLeavesNothingBehind) {
  const std::string name = GetParam();
  StartServer();
  ASSERT_EQ(Load(name + " --clients 2 --duration 300ms --size 9MiB --order 24 --count 8 --depth 300"
                        " --baseline --json"),
            0)
      << err_;
  ASSERT_EQ(Lines().size(), 1);
  const json line = Lines()[0];
  EXPECT_EQ(line["case"], name);
  EXPECT_EQ(line["clients"], 2);
  EXPECT_EQ(line["errors"], 0);
  EXPECT_GT(line["value"], 0);
  int64_t made = 0;
  for (const json& count : line["requests_made"]) made += count.get<int64_t>();
  EXPECT_GE(made, line["requests"].get<int64_t>() + 2);
  EXPECT_GT(line["baseline_value"], 0);
  EXPECT_GT(line["computing_share"], 0);
  EXPECT_EQ(line["unit"] == "us", name == "round_trip" || name == "unary");
  EXPECT_EQ(line["unit"] == "us", line["value"] == line["latency_us"]["p50"]);

  const ServerStatus status = Must(GetServerStatus({.address = server_->address()}));
  EXPECT_EQ(status.sessions, 0);
  EXPECT_EQ(status.memory_used_bytes, 0);
}

std::vector<const char*> WorkloadNames() {
  std::vector<const char*> names;
  for (const load::KindRow& row : load::kKinds) names.push_back(row.name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(All, EachWorkloadTest, testing::ValuesIn(WorkloadNames()),
                         [](const auto& test) { return test.param; });

TEST_F(LinalgLoadTest, EveryMethodGivesTheKnownSolutionsInSinglePrecision) {
  StartServer();
  for (const std::string method : {"lu", "cholesky", "qr"}) {
    EXPECT_EQ(Load("factorize solve --duration 200ms --order 40 --count 3 --from-host --dtype f32 "
                   "--method " +
                   method),
              0)
        << err_;
  }
}

TEST_F(LinalgLoadTest, SweepsRatesOnAPrivateServerAndWritesAReport) {
  ASSERT_EQ(Load("round_trip --clients 1,2 --rate 200,400 --duration 300ms --report page.html "
                 "--local --device " +
                 Device()),
            0)
      << err_;
  EXPECT_THAT(out_, AllOf(HasSubstr("offered"), HasSubstr("p99.9")));
  EXPECT_EQ(std::count(out_.begin(), out_.end(), '\n'), 6);
  EXPECT_THAT(
      ContentOf(folder_.Path("page.html")),
      AllOf(HasSubstr("<svg"), HasSubstr("2 clients, 400 requests/s"), HasSubstr("Passed")));
}

TEST_F(LinalgLoadTest, SpeaksTlsAndTokensAndGivesTheEchoTlsToo) {
  const Authority authority;
  const Authority::Identity identity = authority.Issue();
  const ServerProcess server(
      {.config = absl::StrCat(R"({"tls": {"cert_file": ")",
                              folder_.Write("server.crt", identity.certificate),
                              R"(", "key_file": ")", folder_.Write("server.key", identity.key),
                              R"("}, "tenants": {)", TenantEntry("ada"), "}}")});
  const std::string arguments =
      absl::StrCat("mix --duration 300ms --baseline --json --address ", server.address(),
                   " --tls-ca ", folder_.Write("ca.crt", authority.certificate()));
  EXPECT_EQ(Load(arguments), 1);
  EXPECT_THAT(err_, HasSubstr("UNAUTHENTICATED"));

  ASSERT_EQ(Load(arguments + " --token-file " + folder_.Write("token", TokenOf("ada"))), 0) << err_;
  EXPECT_EQ(Lines().at(0)["transport"], "tcp+tls");
  EXPECT_EQ(Lines().at(0)["requests_made"].size(), 7);
  EXPECT_GT(Lines().at(0)["baseline_value"], 0);
}

TEST_F(LinalgLoadTest, AMissedThresholdSetsTheExitStatus) {
  StartServer();
  EXPECT_EQ(Load("unary --duration 300ms --max-p99 1ns --json"), 1);
  EXPECT_THAT(err_, HasSubstr("--max-p99"));
  EXPECT_EQ(Lines().at(0)["failures"].size(), 1);
}

TEST_F(LinalgLoadTest, ARefusalIsReportedWithItsCode) {
  StartServer({"--memory-limit", "16MiB"});
  EXPECT_EQ(Load("upload --size 32MiB"), 1);
  EXPECT_THAT(err_, HasSubstr("RESOURCE_EXHAUSTED"));
}

TEST_F(LinalgLoadTest, AServerThatDiesFailsTheRun) {
  StartServer();
  EXPECT_EQ(Load("unary unary --duration 1s --json --report page.html",
                 [&] { kill(server_->pid(), SIGKILL); }),
            1);
  EXPECT_THAT(err_, HasSubstr("UNAVAILABLE"));
  EXPECT_THAT(ContentOf(folder_.Path("page.html")), HasSubstr("class=\"failed\""));
}

TEST_F(LinalgLoadTest, WithoutAServerItNamesTheAddressAndStartsNone) {
  EXPECT_EQ(Load("round_trip"), 1);
  EXPECT_THAT(err_, HasSubstr(folder_.Path("nobody")));
  EXPECT_EQ(out_, "");
}

TEST_F(LinalgLoadTest, RefusesBadUsage) {
  for (const char* arguments :
       {"", "nothing", "mix --clients 0", "mix --clients 1,,2", "mix --rate nan", "mix --rate 0",
        "mix --duration 0", "mix --duration 5", "mix --duration inf", "mix --mix mix=1",
        "mix --mix solve=0", "mix --size 0", "mix --rate 1 --pause 1s", "mix --max-connections 0",
        "mix --local --address unix:nobody"}) {
    EXPECT_EQ(Load(arguments), 2) << arguments;
  }
  EXPECT_EQ(Load("--version"), 0);
  EXPECT_THAT(out_, testing::StartsWith("linalg-load "));
}

}  // namespace
}  // namespace linalgd::test
