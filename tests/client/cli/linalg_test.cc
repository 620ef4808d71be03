#include "tests/client/cli/linalg_test.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "client/io/array_file.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::test {

testing::AssertionResult Failed(const Finished& run, const std::vector<std::string>& pieces,
                                int status) {
  bool as_expected = run.status == status && run.out.empty();
  for (const std::string& piece : pieces) as_expected &= run.err.find(piece) != std::string::npos;
  return testing::AssertionResult(as_expected)
         << "status " << run.status << "\nstdout: " << run.out << "\nstderr: " << run.err;
}

void LinalgTest::SetUpTestSuite() {
  const char* device = std::getenv("LINALGD_TEST_DEVICE");
  server_ = Must(LocalServer::Start({"--device", device ? device : "cpu"}));
}

Finished LinalgTest::Shell(const std::string& arguments, const std::string& errors) const {
  const std::string programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const std::string script =
      R"(cd "$1" && PATH="$2:$PATH" && export LINALGD_ADDRESS="$3" && exec </dev/null >.out 2>"$4"; linalg )" +
      arguments;
  const std::string directory = folder_.Path("");
  const char* words[] = {"sh",
                         "-c",
                         script.c_str(),
                         "sh",
                         directory.c_str(),
                         programs.c_str(),
                         address().c_str(),
                         errors.c_str(),
                         nullptr};
  pid_t child = 0;
  int status = 0;
  // Whoever started the tests may ignore some signals.
  posix_spawnattr_t attributes;
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  Must(posix_spawn(&child, "/bin/sh", nullptr, &attributes, const_cast<char**>(words), environ) ==
       0);
  posix_spawnattr_destroy(&attributes);
  Must(waitpid(child, &status, 0) == child);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          ContentOf(folder_.Path(".out"))};
}

Finished LinalgTest::Linalg(const std::string& arguments) const {
  Finished run = Shell(arguments, ".err");
  run.err = ContentOf(folder_.Path(".err"));
  return run;
}

Finished LinalgTest::LinalgOnTerminal(const std::string& arguments) const {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  Must(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  Finished run = Shell(arguments, ptsname(terminal));
  char piece[256];
  for (ssize_t count = 0; (count = read(terminal, piece, sizeof(piece))) > 0;)
    run.err.append(piece, count);
  close(terminal);
  return run;
}

void LinalgTest::Write(const std::string& name, const std::string& content) const {
  folder_.Write(name, content);
}

void LinalgTest::Save(const std::string& name, const HostArray& array) const {
  Must(io::WriteArrayFile(folder_.Path(name), array));
}

HostArray LinalgTest::Load(const std::string& name) const {
  return Must(io::ReadArrayFile(folder_.Path(name)));
}

Finished SolveTest::Solve(const std::string& a, const std::string& b, const std::string& flags) {
  Write("a.csv", a);
  Write("b.csv", b);
  return Linalg("solve a.csv b.csv " + flags);
}

Finished SolveTest::Solve(const HostArray& a, const HostArray& b, const std::string& flags) {
  Save("a.npy", a);
  Save("b.npy", b);
  return Linalg("solve a.npy b.npy -o x.npy " + flags);
}

HostArray MatrixOf(int64_t rows, int64_t columns, const std::function<double(int, int)>& element) {
  std::vector<double> values;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) values.push_back(element(i, j));
  }
  return MakeArray(DType::kF64, {rows, columns}, values);
}

int PromisedDigits(const Finished& run) {
  const size_t start = run.err.find("about ");
  Must(testing::AssertionResult(start != std::string::npos) << run.err);
  return std::stoi(run.err.substr(start + 6));
}

double CorrectDigits(const HostArray& x, const std::vector<double>& exact) {
  const std::vector<double> values = x.ToDoubles();
  Must(values.size() == exact.size());
  double worst = 1e-15;
  for (size_t i = 0; i < exact.size(); ++i) {
    worst = std::max(worst, std::abs((values[i] - exact[i]) / exact[i]));
  }
  return -std::log10(worst);
}

}  // namespace linalgd::test
