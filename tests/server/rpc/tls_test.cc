// TLS, mutual TLS, and who may listen beyond loopback.

#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include "absl/strings/match.h"
#include "linalgd/client.h"
#include "tests/server/support/authority.h"
#include "tests/server/support/server_process.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using testing::HasSubstr;

constexpr absl::StatusCode kUnavailable = absl::StatusCode::kUnavailable;

class TlsTest : public testing::Test {
 protected:
  TlsTest() { Install(authority.Issue()); }

  // Replaces a file at once, as a running server may read it at any time.
  std::string Put(const std::string& name, const std::string& text) const {
    std::filesystem::rename(folder.Write("draft", text), folder.Path(name));
    return folder.Path(name);
  }
  void Install(const Authority::Identity& identity) const {
    Put("server.crt", identity.certificate);
    Put("server.key", identity.key);
  }
  std::string Config(bool mutual, bool tenants = false) const {
    return absl::StrCat(R"({"tls": {"cert_file": ")", folder.Path("server.crt"),
                        R"(", "key_file": ")", folder.Path("server.key"),
                        mutual ? R"(", "client_ca_file": ")" + client_ca : "", "\"}",
                        tenants ? R"(, "tenants": {)" + TenantEntry("ada") + "}" : "", "}");
  }
  TlsOptions Presenting(const Authority::Identity& identity) const {
    return {.ca_file = ca,
            .cert_file = Put("client.crt", identity.certificate),
            .key_file = Put("client.key", identity.key)};
  }
  static absl::Status Reach(const ServerProcess& server, const TlsOptions& tls) {
    return GetServerStatus({.address = server.address(), .tls = tls}).status();
  }

  const ScratchFolder folder;
  const Authority authority;
  const Authority other;
  const std::string ca = Put("ca.crt", authority.certificate());
  const std::string other_ca = Put("other.crt", other.certificate());
  const std::string client_ca = Put("clients.crt", authority.certificate());
};

TEST_F(TlsTest, EveryConnectionOfALargeTransferHasTheCertificateAndTheToken) {
  const ServerProcess server({.config = Config(true, true)});
  ConnectOptions options{.address = server.address(), .tls = Presenting(authority.Issue())};
  EXPECT_TRUE(Refused(Session::Connect(options), absl::StatusCode::kUnauthenticated));
  options.token = TokenOf("ada");
  Session session = Must(Session::Connect(options));
  const HostArray bytes = RandomBits(DType::kU8, {9 << 20}, 1);
  EXPECT_TRUE(SameBits(Must(Must(session.AsArray(bytes)).Read()), bytes));
}

TEST_F(TlsTest, AClientTrustsOnlyAValidCertificateOfItsAuthorityForItsAddress) {
  {
    const ServerProcess server({.config = Config(false)});
    Must(Reach(server, {.ca_file = ca}));
    EXPECT_TRUE(Refused(Reach(server, {}), kUnavailable, {"without TLS"}));
    EXPECT_TRUE(Refused(Reach(server, {.enabled = true}), kUnavailable, {"with TLS"}));
    EXPECT_TRUE(Refused(Reach(server, {.ca_file = other_ca}), kUnavailable));
  }
  for (const auto& identity :
       {authority.Issue("DNS:a.invalid"), authority.Issue("IP:127.0.0.1", -1)}) {
    Install(identity);
    EXPECT_TRUE(
        Refused(Reach(ServerProcess({.config = Config(false)}), {.ca_file = ca}), kUnavailable));
  }
  EXPECT_TRUE(Refused(Reach(ServerProcess({}), {.ca_file = ca}), kUnavailable));
}

TEST_F(TlsTest, MutualTlsAdmitsOnlyValidCertificatesOfItsAuthority) {
  const ServerProcess server({.config = Config(true)});
  Must(Reach(server, Presenting(authority.Issue("DNS:client.invalid"))));
  EXPECT_TRUE(Refused(Reach(server, {.ca_file = ca}), kUnavailable));
  EXPECT_TRUE(Refused(Reach(server, Presenting(other.Issue())), kUnavailable));
  EXPECT_TRUE(
      Refused(Reach(server, Presenting(authority.Issue("IP:127.0.0.1", -1))), kUnavailable));
}

TEST_F(TlsTest, AClientNamesTheMistakeInItsFiles) {
  const ServerProcess server({.config = Config(true)});
  TlsOptions tls = Presenting(authority.Issue());
  EXPECT_TRUE(Refused(Reach(server, {.ca_file = folder.Path("none")}), kInvalidArgument, {"none"}));
  EXPECT_TRUE(Refused(Reach(server, {.ca_file = Put("text", "hello")}), kInvalidArgument, {"PEM"}));
  tls.key_file.clear();
  EXPECT_TRUE(Refused(Reach(server, tls), kInvalidArgument, {"together"}));
}

TEST_F(TlsTest, LinalgTakesItsFilesFromFlagsOrFromTheEnvironment) {
  const ServerProcess server({.config = Config(true)});
  const TlsOptions tls = Presenting(authority.Issue());
  const std::string address = "--address=" + server.address();
  EXPECT_EQ(Process({Program("linalg"), address, "--tls-ca", ca, "--tls-cert", tls.cert_file,
                     "--tls-key", tls.key_file, "status"})
                .Wait(),
            0);
  Process fill({Program("linalg"), address, "fill", "--shape", "1", "--value", "7"},
               {"LINALGD_TLS_CA=" + ca, "LINALGD_TLS_CERT=" + tls.cert_file,
                "LINALGD_TLS_KEY=" + tls.key_file});
  EXPECT_EQ(fill.Wait(), 0);
  EXPECT_EQ(fill.out(), "7\n");
  Process untrusting({Program("linalg"), address, "status"}, {"LINALGD_TLS=1"});
  EXPECT_EQ(untrusting.Wait(), 1);
  EXPECT_THAT(untrusting.err(), HasSubstr("with TLS"));
}

TEST_F(TlsTest, ANewCertificateIsTakenUpOnceItsKeyIsThereAndSessionsGoOn) {
  const ServerProcess server({.config = Config(false)});
  Session session = Must(Session::Connect({.address = server.address(), .tls = {.ca_file = ca}}));
  const Array kept = Must(session.Full({}, 5));

  const Authority::Identity next = other.Issue();
  Put("server.crt", next.certificate);
  ASSERT_TRUE(Eventually([&] { return absl::StrContains(server.log(), "tls.key_file"); }));
  // Longer than gRPC takes to notice a file.
  std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  Must(Reach(server, {.ca_file = ca}));

  Put("server.key", next.key);
  EXPECT_TRUE(Eventually([&] { return Reach(server, {.ca_file = other_ca}).ok(); }));
  EXPECT_TRUE(Refused(Reach(server, {.ca_file = ca}), kUnavailable));
  EXPECT_EQ(Must(kept.Read()).ToDoubles(), std::vector{5.0});
}

TEST_F(TlsTest, TheAuthorityOfClientsIsReplacedWithoutARestartButNotDropped) {
  ServerProcess server({.config = Config(true)});
  Put("clients.crt", other.certificate());
  const TlsOptions newcomer = Presenting(other.Issue());
  EXPECT_TRUE(Eventually([&] { return Reach(server, newcomer).ok(); }));
  EXPECT_TRUE(Refused(Reach(server, Presenting(authority.Issue())), kUnavailable));

  server.Reload(Config(false));
  EXPECT_THAT(server.log(), HasSubstr("tls.client_ca_file is added or removed only at a restart"));
  EXPECT_TRUE(Refused(Reach(server, {.ca_file = ca}), kUnavailable));
}

TEST_F(TlsTest, AFileThatCannotBeUsedStopsTheStart) {
  const std::vector<std::string> flags = {"--config", Put("config.json", Config(true))};
  Put("clients.crt", "");
  EXPECT_THAT(ServerProcess::Refusal(flags), HasSubstr("tls.client_ca_file"));
  Put("server.key", authority.Issue().key);
  EXPECT_THAT(ServerProcess::Refusal(flags), HasSubstr("tls.key_file"));
  Put("server.crt", "hello");
  EXPECT_THAT(ServerProcess::Refusal(flags), HasSubstr("tls.cert_file"));
  std::filesystem::remove(folder.Path("server.crt"));
  EXPECT_THAT(ServerProcess::Refusal(flags), HasSubstr("tls.cert_file: cannot read"));
}

// Each server has a network namespace of its own, so that nobody can reach it.
TEST_F(TlsTest, ListeningBeyondLoopbackNeedsTlsAndAuthenticationOrTheFlag) {
  const std::vector<std::string> isolate = {"unshare", "--map-root-user", "--net"};
  if (Process({isolate[0], isolate[1], isolate[2], "true"}).Wait() != 0) {
    GTEST_SKIP() << "this user cannot make a network namespace";
  }
  const auto starts = [&](const std::string& config, const std::string& flag = "--lease=30s") {
    std::vector<std::string> command = isolate;
    command.insert(command.end(), {Program("linalgd"), "--device=cpu", "--stop-with-stdin",
                                   "--listen=0.0.0.0:0", "--config", Put("config", config), flag});
    Process server(command);
    Eventually([&] { return !server.IsRunning() || !server.out().empty(); });
    server.Signal(SIGTERM);
    if (server.Wait() == 0) return true;
    EXPECT_THAT(server.err(), HasSubstr("--allow-insecure"));
    return false;
  };
  EXPECT_FALSE(starts("{}"));
  EXPECT_FALSE(starts(ThreeTenants()));
  EXPECT_FALSE(starts(Config(false)));
  EXPECT_TRUE(starts(Config(false, true)));
  EXPECT_TRUE(starts(Config(true)));
  EXPECT_TRUE(starts("{}", "--allow-insecure"));
}

}  // namespace
}  // namespace linalgd::test
