#include "linalgd/local_server.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <system_error>
#include <thread>
#include <utility>

#include "client/src/transport/deadline.h"
#include "core/array/status_macros.h"

namespace linalgd {
namespace {

std::string FindProgram() {
  if (const char* named = std::getenv("LINALGD_SERVER"); named != nullptr && *named != '\0')
    return named;
  std::error_code ignored;
  const auto beside =
      std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("linalgd");
  return access(beside.c_str(), X_OK) == 0 ? beside.string() : "linalgd";
}

absl::StatusOr<std::string> MakePrivateDirectory() {
  // A socket's whole path has room for about 100 bytes.
  constexpr size_t kLongestParent = 64;
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error);
  if (error || path.size() > kLongestParent) path = "/tmp";
  path += "/linalgd-" + std::string(6, 'X');
  if (mkdtemp(path.data()) == nullptr) return absl::ErrnoToStatus(errno, "cannot create " + path);
  return path;
}

// Starts `arguments` with the two descriptors as its standard input and output, in a process group
// of its own, so that Ctrl-C reaches only its parent.
absl::StatusOr<int> Spawn(std::vector<std::string> arguments, int input, int output) {
  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) pointers[i] = arguments[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  pid_t pid = -1;
  const int error =
      posix_spawnp(&pid, pointers[0], &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return pid;
  return absl::ErrnoToStatus(
      error, "cannot start '" + arguments[0] + "' (put it on PATH, or set LINALGD_SERVER)");
}

// Reads up to the line that says that the server is ready. False if the output or the time ends
// first.
bool AwaitReady(int output, internal::Deadline deadline) {
  std::string line;
  while (internal::Clock::now() < deadline) {
    constexpr int kPollMs = 10;
    if (pollfd watched{output, POLLIN, 0}; poll(&watched, 1, kPollMs) != 1) continue;
    char next = 0;
    if (TEMP_FAILURE_RETRY(read(output, &next, 1)) != 1) return false;
    if (next == '\n' && line.starts_with("linalgd ready on ")) return true;
    line += next;
    if (next == '\n') line.clear();
  }
  return false;
}

}  // namespace

absl::StatusOr<std::unique_ptr<LocalServer>> LocalServer::Start(
    const std::vector<std::string>& flags, std::chrono::milliseconds timeout) {
  const internal::Deadline deadline = internal::DeadlineAfter(timeout);
  std::unique_ptr<LocalServer> server(new LocalServer);
  server->timeout_ = timeout;
  LINALGD_ASSIGN_OR_RETURN(server->directory_, MakePrivateDirectory());
  server->address_ = "unix:" + server->directory_ + "/socket";
  std::vector<std::string> arguments = {FindProgram(), "--listen",         server->address_,
                                        "--log-level", "warning",          "--drain",
                                        "1ms",         "--stop-with-stdin"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());

  int input[2] = {-1, -1};
  int output[2] = {-1, -1};
  const bool piped = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0;
  const absl::StatusOr<int> pid = piped ? Spawn(arguments, input[0], output[1])
                                        : absl::ErrnoToStatus(errno, "cannot make a pipe");
  server->stdin_pipe_ = input[1];
  close(input[0]);
  close(output[1]);
  const bool ready = pid.ok() && AwaitReady(output[0], deadline);
  close(output[0]);
  LINALGD_ASSIGN_OR_RETURN(server->pid_, pid);
  if (ready) return server;
  if (internal::Clock::now() >= deadline) {
    kill(server->pid_, SIGKILL);
    return absl::DeadlineExceededError(absl::StrCat(
        "'", arguments[0], "' was not ready within the timeout of ", timeout.count(), " ms"));
  }
  return absl::UnavailableError(
      absl::StrCat("'", arguments[0], "' ended before it was ready; it has said why on stderr"));
}

absl::Status LocalServer::Stop() {
  const int pid = std::exchange(pid_, -1);
  if (pid < 0) return absl::OkStatus();
  // A forked child may hold the pipe too, and a wrapper may keep the signal from the server.
  close(std::exchange(stdin_pipe_, -1));
  kill(pid, SIGTERM);
  int status = 0;
  const internal::Deadline deadline = internal::DeadlineAfter(timeout_);
  const int mode = deadline == internal::kNoDeadline ? 0 : WNOHANG;
  while (TEMP_FAILURE_RETRY(waitpid(pid, &status, mode)) == 0) {
    if (internal::Clock::now() >= deadline) {
      kill(pid, SIGKILL);
      TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
      return absl::DeadlineExceededError("linalgd did not stop within the timeout, and was killed");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return absl::OkStatus();
  return absl::InternalError(WIFEXITED(status)
                                 ? absl::StrCat("linalgd exited with status ", WEXITSTATUS(status))
                                 : absl::StrCat("linalgd died of signal ", WTERMSIG(status)));
}

LocalServer::~LocalServer() {
  Stop().IgnoreError();
  if (stdin_pipe_ >= 0) close(stdin_pipe_);
  std::error_code ignored;
  std::filesystem::remove_all(directory_, ignored);
}

}  // namespace linalgd
