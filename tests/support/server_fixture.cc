#include "tests/support/server_fixture.h"

#include <chrono>
#include <cstdlib>
#include <thread>

namespace linalgd::test {
namespace {

std::string TestDevice() {
  const char* device = std::getenv("LINALGD_TEST_DEVICE");
  return device != nullptr && *device != '\0' ? device : "cpu";
}

class SharedServer : public testing::Environment {
 public:
  void TearDown() override {
    if (server != nullptr) Must(server->Stop());
    server.reset();
  }

  // Started by the first test, so that listing the tests needs no server.
  static inline std::unique_ptr<LocalServer> server;
};

[[maybe_unused]] const testing::Environment* const kRegistered =
    testing::AddGlobalTestEnvironment(new SharedServer);

}  // namespace

void ServerTest::SetUp() {
  if (SharedServer::server == nullptr) SharedServer::server = StartServer({});
  session_ = std::make_unique<Session>(Connect());
  ASSERT_TRUE(session().device_id().starts_with(TestDevice()))
      << "the session is on " << session().device_id() << ", not on " << TestDevice();
}

void ServerTest::TearDown() {
  if (session_ != nullptr) Must(session().Synchronize());
}

bool ServerTest::OnGpu() { return TestDevice().starts_with("cuda"); }

Session ServerTest::Connect() {
  return Must(Session::Connect({.address = SharedServer::server->address()}));
}

ServerStatus ServerTest::Status() {
  return Must(GetServerStatus({.address = SharedServer::server->address()}));
}

std::unique_ptr<LocalServer> ServerTest::StartServer(std::vector<std::string> flags) {
  flags.insert(flags.end(), {"--device", TestDevice()});
  return Must(LocalServer::Start(flags));
}

bool ServerTest::Eventually(const std::function<bool(const ServerStatus&)>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!condition(Status())) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

}  // namespace linalgd::test
