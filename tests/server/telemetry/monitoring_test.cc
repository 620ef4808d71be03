// What an operator sees of a server: its metrics, its log, its health port and `linalg status`.

#include <gmock/gmock.h>
#include <zlib.h>

#include <csignal>
#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/server/support/caller.h"
#include "tests/server/support/loopback.h"
#include "tests/server/support/server_process.h"
#include "tests/support/host_arrays.h"

namespace linalgd::test {
namespace {

using testing::HasSubstr;

// The address that the log gives after `words`.
std::string AddressOf(const ServerProcess& server, const std::string& words) {
  const std::string log = server.log();
  const size_t start = log.find(words) + words.size();
  return log.substr(start, log.find('\n', start) - start);
}

std::vector<std::string> Lines(const std::string& text) {
  return absl::StrSplit(text, '\n', absl::SkipEmpty());
}

// The whole HTTP response to `request`, which ends when the server closes the connection.
std::string Fetch(const ServerProcess& server, const std::string& request) {
  const Socket socket(AddressOf(server, "metrics on "));
  Must(socket.Send(request + "\r\n\r\n"));
  std::string response;
  for (std::string piece; !(piece = socket.Receive()).empty();) response += piece;
  return response;
}

std::string Gunzip(std::string packed) {
  std::string text(1 << 20, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(text.data()),
                  .avail_out = static_cast<uInt>(text.size())};
  Must(inflateInit2(&stream, MAX_WBITS + 16) == Z_OK);
  EXPECT_EQ(inflate(&stream, Z_FINISH), Z_STREAM_END);
  text.resize(stream.total_out);
  inflateEnd(&stream);
  return text;
}

// Each series, with its labels, and its value.
std::map<std::string, double> Scrape(const ServerProcess& server) {
  const std::string page = Fetch(server, "GET /metrics HTTP/1.0");
  std::map<std::string, double> series;
  for (const std::string& line : Lines(page)) {
    if (!line.starts_with("linalgd_")) continue;
    series[line.substr(8, line.rfind(' ') - 8)] = std::stod(line.substr(line.rfind(' ')));
  }
  return series;
}

TEST(MetricsTest, CountCallsOpsErrorsAndBytesAndTellWhoHoldsWhat) {
  const ServerProcess server({.config = ThreeTenants(R"("memory_limit": "64MiB")"),
                              .flags = {"--metrics", "127.0.0.1:0"}});
  const ConnectOptions ada = {.address = server.address(), .token = TokenOf("ada")};
  constexpr int64_t kSize = 8 << 20;
  Session session = Must(Session::Connect(ada));
  const Array x = Must(session.AsArray(GaussianArray(DType::kF64, {kSize / 8}, 1)));
  for (int i = 0; i < 5; ++i) Must(x.Scal(2));
  Must(Must(x.Mean()).Read());
  Must(x.Read());
  Must(session.Synchronize());
  EXPECT_TRUE(Refused(Caller(ada).Try("Scal", "op { x { handle: 9 } alpha: 2 }"), kNotFound));
  EXPECT_TRUE(Refused(Caller({.address = server.address()}).Try("Mean"), kUnauthenticated));

  const std::map<std::string, double> expected = {
      {R"(ops_total{op="scal"})", 6},
      {R"(op_seconds_count{op="scal"})", 6},
      {R"(op_errors_total{code="NOT_FOUND",op="scal"})", 1},
      {R"(ops_total{op="mean"})", 1},
      {R"(calls_total{code="OK",method="OpenSession"})", 1},
      {R"(calls_total{code="NOT_FOUND",method="Scal"})", 1},
      {R"(calls_total{code="UNAUTHENTICATED",method="Mean"})", 1},
      {R"(call_seconds_count{method="Scal"})", 1},
      {R"(transferred_bytes_total{direction="upload"})", kSize},
      {R"(transferred_bytes_total{direction="download"})", kSize + 8},
      {R"(sessions{tenant="ada"})", 1},
      {R"(sessions{tenant="bob"})", 0},
      {R"(tenant_memory_used_bytes{tenant="ada"})", kSize},
      {R"(tenant_memory_limit_bytes{tenant="ada"})", 64 << 20},
      {R"(tenant_share{tenant="ada"})", 1},
      {R"(tenant_device_seconds_total{tenant="bob"})", 0},
      {R"(tenant_queued_seconds_total{tenant="bob"})", 0},
      {R"(tenant_merged_solves_total{tenant="ada"})", 0},
      {"serving", 1}};
  const std::map<std::string, double> series = Scrape(server);
  EXPECT_THAT(series, testing::IsSupersetOf(expected));
  EXPECT_EQ(
      series.at(absl::StrCat("device_memory_used_bytes{device=\"", session.device_id(), "\"}")),
      kSize);
  EXPECT_GT(series.at("computing_seconds_total"), 0);
}

TEST(MetricsTest, NoLabelHoldsAClientsText) {
  const ServerProcess server({.flags = {"--metrics", "127.0.0.1:0"}});
  const Caller caller({.address = server.address()});
  EXPECT_FALSE(caller.Try("Attach", R"(op { name: "clients-text\"} 1\n" })").ok());
  EXPECT_FALSE(caller.Try("OpenSession", "device: 'clients-text'").ok());
  EXPECT_FALSE(caller.Connect("/linalgd.v1.LinalgService/clients-text")->Finish().ok());
  EXPECT_FALSE(caller.Try("Run", "ops {}").ok());
  const std::map<std::string, double> series = Scrape(server);
  EXPECT_EQ(series.at(R"(ops_total{op="unknown"})"), 1);
  EXPECT_THAT(series, testing::Each(testing::Key(testing::Not(HasSubstr("clients-text")))));
}

TEST(MetricsTest, AreCompressedForThoseWhoAcceptGzip) {
  const ServerProcess server({.flags = {"--metrics", "127.0.0.1:0"}});
  const std::string request = "GET /metrics?a=b HTTP/1.1\r\nHost: localhost";
  EXPECT_THAT(Fetch(server, request), HasSubstr("\nlinalgd_serving 1\n"));
  const std::string response = Fetch(server, request + "\r\nAccept-Encoding: deflate, gzip");
  const size_t body = response.find("\r\n\r\n") + 4;
  EXPECT_THAT(response.substr(0, body), HasSubstr("Content-Encoding: gzip"));
  const std::string page = Gunzip(response.substr(body));
  EXPECT_THAT(page, HasSubstr("\nlinalgd_serving 1\n"));
  EXPECT_THAT(page, HasSubstr("\nexposer_scrapes_total 1\n"));
}

TEST(MetricsTest, OtherRequestsAreNotFoundAndSilentClientsAreDropped) {
  const ServerProcess server({.flags = {"--metrics", "127.0.0.1:0"}});
  const Socket silent(AddressOf(server, "metrics on "));
  for (const char* request : {"GET / HTTP/1.0", "POST /metrics HTTP/1.0"}) {
    EXPECT_THAT(Fetch(server, request), HasSubstr(" 404 ")) << request;
  }
  EXPECT_EQ(Scrape(server).at("serving"), 1);
  EXPECT_EQ(silent.Receive(), "");
}

TEST(MetricsTest, AUnixSocketStopsTheStart) {
  EXPECT_THAT(ServerProcess::Refusal({"--listen", "127.0.0.1:0", "--metrics", "unix:metrics"}),
              HasSubstr("--metrics takes HOST:PORT"));
}

TEST(MetricsTest, APortThatIsTakenStopsTheStart) {
  const ServerProcess first({});
  for (const char* flag : {"--metrics", "--health"}) {
    EXPECT_THAT(ServerProcess::Refusal({"--listen", "127.0.0.1:0", flag, first.address()}),
                HasSubstr(first.address() + ": Address already in use"));
  }
}

TEST(JsonLogTest, EachLineIsAnObjectAndNamesItsTenantAndSession) {
  const ServerProcess server({.config = ThreeTenants(), .flags = {"--log-format", "json"}});
  const std::string id =
      Caller({.address = server.address(), .token = TokenOf("bob")}).OpenSession("lease_ms: 1");
  ASSERT_TRUE(Eventually([&] { return server.log().find("lease") != std::string::npos; }));
  nlohmann::json entry;
  for (const std::string& line : Lines(server.log())) {
    entry = nlohmann::json::parse(line);
    EXPECT_THAT(entry.at("time").get<std::string>(), testing::EndsWith("Z"));
  }
  EXPECT_EQ(entry.at("level"), "info");
  EXPECT_EQ(entry.at("tenant"), "bob");
  EXPECT_EQ(entry.at("session"), 1);
  EXPECT_THAT(server.log(), testing::Not(HasSubstr(id)));
}

TEST(HealthPortTest, AnswersHealthChecksAloneAndTurnsRedOnSigterm) {
  ServerProcess server({.flags = {"--health", "127.0.0.1:0", "--drain", "10m"}});
  const std::string port = AddressOf(server, "health checks on ");
  const auto probe = [&] { return Process({Program("linalgd"), "--probe", port}).Wait(); };
  const Caller prober({.address = port});
  EXPECT_EQ(prober.Health(), "SERVING");
  EXPECT_EQ(probe(), 0);
  for (const char* method :
       {"GetStatus", "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"}) {
    EXPECT_TRUE(Refused(prober.Connect(method)->Finish(), absl::StatusCode::kUnimplemented));
  }

  std::optional<Session> session = Must(Session::Connect({.address = server.address()}));
  server.process().Signal(SIGTERM);
  EXPECT_TRUE(Eventually([&] { return prober.Health() == "NOT_SERVING"; }));
  EXPECT_EQ(probe(), 1);
  session.reset();
  EXPECT_EQ(server.Wait(), 0);
  EXPECT_EQ(probe(), 1);
}

TEST(StatusTest, WatchFollowsTheServer) {
  const ServerProcess server({.flags = {"--replica", "one"}});
  Process watch({Program("linalg"), "--address", server.address(), "status", "--watch", "--json"});
  const auto shows = [&](const std::string& text) {
    return Eventually([&] { return watch.out().find(text) != std::string::npos; });
  };
  EXPECT_TRUE(shows(R"("replica":"one","sessions":0)"));
  const Session session = Must(Session::Connect({.address = server.address()}));
  EXPECT_EQ(session.replica(), "one");
  EXPECT_TRUE(shows(R"("replica":"one","sessions":1)"));
}

}  // namespace
}  // namespace linalgd::test
