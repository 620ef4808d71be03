#include "tests/server/support/server_process.h"

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "proto/token.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

// A user's own settings must not reach the clients of a test.
class CleanEnvironment : public testing::Environment {
  void SetUp() override {
    for (const char* name : {"TOKEN", "TLS", "TLS_CA", "TLS_CERT", "TLS_KEY"}) {
      unsetenv(absl::StrCat("LINALGD_", name).c_str());
    }
  }
};

[[maybe_unused]] const testing::Environment* const kRegistered =
    testing::AddGlobalTestEnvironment(new CleanEnvironment);

// Later flags override these.
std::vector<std::string> Command(std::vector<std::string> start,
                                 const std::vector<std::string>& flags) {
  const char* device = std::getenv("LINALGD_TEST_DEVICE");
  start.insert(start.end(), {"--listen", "127.0.0.1:0", "--stop-with-stdin", "--drain", "1ms",
                             "--device", device != nullptr && *device != '\0' ? device : "cpu"});
  start.insert(start.end(), flags.begin(), flags.end());
  return start;
}

}  // namespace

std::string TenantEntry(const std::string& name, const std::string& more) {
  return absl::StrCat("\"", name, R"(": {"tokens": [")", wire::HashToken(TokenOf(name)), "\"]",
                      more.empty() ? "" : ", ", more, "}");
}

std::string ThreeTenants(const std::string& more) {
  return absl::StrCat(R"({"tenants": {)", TenantEntry("ada", more), ", ", TenantEntry("bob"), ", ",
                      TenantEntry("root", R"("admin": true)"), "}}");
}

ServerProcess::ServerProcess(const Options& options) {
  std::vector<std::string> start = {Program("linalgd")};
  if (options.faulty) {
    start = {Program("faulty_linalgd"), folder_.Path("faults")};
    faults_ = Faults::InFile(start[1]);
    faults_->litter = 0x5a;
  }
  if (!options.config.empty()) {
    start.insert(start.end(), {"--config", folder_.Write("config.json", options.config)});
  }
  process_.emplace(Command(start, options.flags));
  Eventually([&] { return process_->out().ends_with('\n') || !process_->IsRunning(); });
  constexpr std::string_view kReady = "linalgd ready on ";
  const std::string line = process_->out();
  Must(testing::AssertionResult(line.starts_with(kReady)) << "no server: " << log());
  address_ = line.substr(kReady.size(), line.find('\n') - kReady.size());
}

ServerProcess::~ServerProcess() {
  if (awaited_) return;
  if (faults_) faults_->stall = false;
  process_->Signal(SIGTERM);
  const bool stops = Eventually([&] { return !process_->IsRunning(); });
  EXPECT_TRUE(stops && process_->Wait() == 0) << log();
  // A server gives its sessions a second to close, which a busy machine can exceed.
  if (faults_ && !absl::StrContains(log(), "leaving ops that are still running")) {
    EXPECT_EQ(faults_->live_bytes, 0);
  }
}

std::string ServerProcess::Refusal(const std::vector<std::string>& flags) {
  Process server(Command({Program("linalgd")}, flags));
  EXPECT_EQ(server.Wait(), 1);
  EXPECT_EQ(server.out(), "");
  return server.err();
}

void ServerProcess::Reload(const std::string& config, bool hang_up) {
  const size_t before = log().size();
  std::filesystem::rename(folder_.Write("draft.json", config), folder_.Path("config.json"));
  if (hang_up) process_->Signal(SIGHUP);
  Must(Eventually([&] { return absl::StrContains(log().substr(before), "config.json"); }));
}

int ServerProcess::Wait() {
  awaited_ = true;
  return process_->Wait();
}

}  // namespace linalgd::test
