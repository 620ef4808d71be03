// Child processes of a test, and what the system knows of them.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tests/client/io/test_files.h"

namespace linalgd::test {

// Whether `condition` comes to hold, within a while that is generous on a busy machine.
bool Eventually(const std::function<bool()>& condition);

// The path of a program that was built beside this one.
std::string Program(const std::string& name);

// It is killed if it still runs when this is dropped.
class Process {
 public:
  // The child's environment holds `variables`, each NAME=VALUE, and ours without LINALGD_*.
  explicit Process(const std::vector<std::string>& command,
                   const std::vector<std::string>& variables = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  void Signal(int number);
  bool IsRunning();
  // The exit status, or minus the signal that ended it.
  int Wait();

  // What it has written so far.
  std::string out() const { return ContentOf(folder_.Path("out")); }
  std::string err() const { return ContentOf(folder_.Path("err")); }

  int64_t Threads() const { return StatusField("Threads:"); }
  int64_t ResidentBytes() const { return StatusField("VmRSS:") << 10; }
  int64_t Descriptors() const;

 private:
  void Reap(int options);
  int64_t StatusField(const std::string& name) const;

  ScratchFolder folder_;
  pid_t pid_ = -1;
  int stdin_pipe_ = -1;  // The child's standard input, which closes also if this process dies.
  std::optional<int> exit_status_;
};

}  // namespace linalgd::test
