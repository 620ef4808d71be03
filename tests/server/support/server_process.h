#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/server/support/faulty_device.h"
#include "tests/server/support/process.h"

namespace linalgd::test {

// The entry of a tenant in a config. Its token is TokenOf(name), and `more` adds members.
std::string TenantEntry(const std::string& name, const std::string& more = "");
inline std::string TokenOf(const std::string& tenant) { return "secret-of-" + tenant; }
// A config with the tenants "ada" and "bob", and the admin "root". `more` is added to ada.
std::string ThreeTenants(const std::string& more = "");

// A server on a free loopback port and, unless it is faulty, on the device that LINALGD_TEST_DEVICE
// names, or else the CPU. The test fails unless it stops cleanly when this is dropped.
class ServerProcess {
 public:
  struct Options {
    std::string config;  // The text of its config file, if it has one.
    std::vector<std::string> flags;
    bool faulty = false;
  };

  // Waits until it is ready.
  explicit ServerProcess(const Options& options);
  ~ServerProcess();

  // Runs linalgd with `flags`, expects it to exit with status 1, and returns what it said.
  static std::string Refusal(const std::vector<std::string>& flags);

  const std::string& address() const { return address_; }
  Process& process() { return *process_; }
  std::string log() const { return process_->err(); }
  // Of a faulty server.
  Faults& faults() { return *faults_; }

  // Replaces the config, and waits until the server has taken or refused it. Without `hang_up` it
  // must notice the change by itself.
  void Reload(const std::string& config, bool hang_up = true);
  // For a server that is meant to end by itself: its exit status.
  int Wait();

 private:
  ScratchFolder folder_;
  std::shared_ptr<Faults> faults_;
  std::optional<Process> process_;
  std::string address_;
  bool awaited_ = false;
};

}  // namespace linalgd::test
