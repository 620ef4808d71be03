#include "tests/server/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

std::vector<char*> Pointers(const std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = const_cast<char*>(words[i].c_str());
  return pointers;
}

}  // namespace

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

std::string Program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

Process::Process(const std::vector<std::string>& command,
                 const std::vector<std::string>& variables) {
  std::vector<std::string> environment = variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with("LINALGD_")) environment.emplace_back(*entry);
  }
  int input[2] = {-1, -1};
  Must(pipe2(input, O_CLOEXEC) == 0);
  stdin_pipe_ = input[1];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, folder_.Write("out", "").c_str(),
                                   O_WRONLY | O_APPEND, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, folder_.Write("err", "").c_str(),
                                   O_WRONLY | O_APPEND, 0);
  const int error = posix_spawnp(&pid_, command[0].c_str(), &actions, nullptr,
                                 Pointers(command).data(), Pointers(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  close(input[0]);
  Must(absl::ErrnoToStatus(error, command[0]));
}

Process::~Process() {
  Signal(SIGKILL);
  Reap(0);
  close(stdin_pipe_);
}

void Process::Signal(int number) {
  if (IsRunning()) kill(pid_, number);
}

void Process::Reap(int options) {
  int status = 0;
  if (exit_status_ || TEMP_FAILURE_RETRY(waitpid(pid_, &status, options)) != pid_) return;
  exit_status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

bool Process::IsRunning() {
  Reap(WNOHANG);
  return !exit_status_;
}

int Process::Wait() {
  if (!Eventually([&] { return !IsRunning(); })) {
    Must(testing::AssertionFailure() << "the process does not end\n" << err());
  }
  return *exit_status_;
}

int64_t Process::Descriptors() const {
  return std::distance(std::filesystem::directory_iterator("/proc/" + std::to_string(pid_) + "/fd"),
                       {});
}

int64_t Process::StatusField(const std::string& name) const {
  std::ifstream file("/proc/" + std::to_string(pid_) + "/status");
  for (std::string word; file >> word && word != name;) {
  }
  int64_t value = 0;
  Must(static_cast<bool>(file >> value));
  return value;
}

}  // namespace linalgd::test
