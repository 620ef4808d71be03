// What is left when `linalg` is stopped, and how long it waits for a server.

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "tests/client/cli/linalg_test.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using testing::ElementsAre;

class StoppingTest : public LinalgTest {
 protected:
  // Sends `signal` to a command that has a session and a draft of L.npy, and is stuck opening the
  // pipe U.npy. A private server has its folder in `parts` too.
  Finished Interrupt(int signal, const std::string& flags) const {
    Write("a.csv", "2\n");
    return Linalg(absl::StrCat(
        "--version >/dev/null; mkdir -p parts; mkfifo parts/U.npy; ",
        "(for i in $(seq 1200); do ls parts/.linalg-* >/dev/null 2>&1 && break; sleep 0.05; done; ",
        "kill -", signal, " $$) & export TMPDIR=$PWD/parts; ",
        "exec linalg factorize a.csv --method lu -o parts ", flags));
  }

  std::vector<std::string> Parts() const {
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder().Path("parts"))) {
      names.push_back(entry.path().filename());
    }
    return names;
  }
};

TEST_F(StoppingTest, ASignalRemovesTheDraftAndTheSession) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    EXPECT_EQ(Interrupt(signal, "").status, -signal);
    EXPECT_THAT(Parts(), ElementsAre("U.npy"));
    EXPECT_EQ(Linalg("sessions --json").out, "[]\n");
  }
}

TEST_F(StoppingTest, ASignalRemovesThePrivateServer) {
  EXPECT_EQ(Interrupt(SIGTERM, "--local --device cpu").status, -SIGTERM);
  EXPECT_THAT(Parts(), ElementsAre("U.npy"));
}

TEST_F(StoppingTest, AClosedPipeEndsTheSessionWithoutAWord) {
  const Finished run = Linalg("fill --shape 1000000 --value 1 | head -1");
  EXPECT_EQ(run.out, "1\n");
  EXPECT_EQ(run.err, "");
  EXPECT_EQ(Linalg("sessions --json").out, "[]\n");
}

TEST_F(StoppingTest, TheTimeoutEndsTheWaitForAFrozenServer) {
  const std::unique_ptr<LocalServer> frozen = Must(LocalServer::Start({"--device", "cpu"}));
  const std::string flags = " --address " + frozen->address();
  EXPECT_EQ(Linalg("fill --shape 1 --value 2 --timeout 60" + flags).out, "2\n");
  kill(frozen->pid(), SIGSTOP);
  waitpid(frozen->pid(), nullptr, WUNTRACED);  // Its threads run on for a while after the signal.
  const absl::Cleanup resume = [&] { kill(frozen->pid(), SIGCONT); };
  for (const char* command : {"status", "sessions", "fill --shape 1 --value 2"}) {
    EXPECT_TRUE(Failed(Linalg(command + flags + " --timeout 200ms"), {"timeout"})) << command;
  }
}

}  // namespace
}  // namespace linalgd::test
