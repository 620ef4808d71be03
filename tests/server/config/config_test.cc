#include "server/config/config.h"

#include <gmock/gmock.h>

#include <random>

#include "absl/strings/str_replace.h"
#include "linalgd/client.h"
#include "proto/token.h"
#include "tests/server/support/server_process.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using server::ParseConfig;
using testing::HasSubstr;
using testing::Not;

// Single quotes stand for double ones, and HASH for the hash of a token.
std::string Json(const std::string& text) {
  return absl::StrReplaceAll(text, {{"'", "\""}, {"HASH", wire::HashToken("a")}});
}

constexpr char kWhole[] = R"({
  // A comment.
  'tenants': {'ada': {'tokens': ['HASH'], 'memory_limit': '2GiB', 'admin': true},
              'bob': {'store_limit': '3KiB', 'share': 7}},
  'limits': {'memory_limit': 1000, 'max_sessions': 3, 'max_calls': 4},
  'max_connections': 5,
  'tls': {'cert_file': 'a.crt', 'key_file': '/b.key'}
})";

TEST(ConfigTest, TenantsInheritTheLimitsAndPathsStartAtTheFile) {
  const server::Config config = Must(ParseConfig(Json(kWhole), "/folder"));
  const server::TenantConfig& ada = config.tenants->at("ada");
  const server::TenantConfig& bob = config.tenants->at("bob");
  EXPECT_EQ(ada.limits.memory_limit, int64_t{2} << 30);
  EXPECT_EQ(ada.limits.max_sessions, 3);
  EXPECT_EQ(bob.limits.memory_limit, 1000);
  EXPECT_EQ(bob.limits.max_calls, 4);
  EXPECT_EQ(ada.limits.store_limit, INT64_MAX);
  EXPECT_EQ(bob.limits.store_limit, 3072);
  EXPECT_EQ(ada.limits.share, 1);
  EXPECT_EQ(bob.limits.share, 7);
  EXPECT_TRUE(ada.admin);
  EXPECT_FALSE(bob.admin);
  EXPECT_EQ(config.max_connections, 5);
  EXPECT_EQ(config.tls, (server::TlsConfig{"/folder/a.crt", "/b.key"}));
}

TEST(ConfigTest, AMistakeNamesItsKeyAndQuotesNoToken) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "line 1"},
      {"[]", "the file must be an object"},
      {"{\n'tenants': {\n'ada': {'tokens': [SECRET]}}}", "line 3"},
      {"{'tenant': {}}", "tenant is unknown"},
      {"{'tenants': {}, 'tenants': {}}", "\"tenants\" comes twice"},
      {"{'tenants': null}", "tenants must be an object"},
      {"{'tenants': {'a\\nb': {}}}", "tenants.a\\nb must be named"},
      {"{'tenants': {'*': {}}}", "tenants.* must be named"},
      {"{'tenants': {'ada': {'token': 'SECRET'}}}", "tenants.ada.token is unknown"},
      {"{'tenants': {'ada': {'tokens': 'SECRET'}}}", "tenants.ada.tokens must be a list"},
      {"{'tenants': {'ada': {'tokens': ['HASH', 'SECRET']}}}", "tenants.ada.tokens[1]"},
      {"{'tenants': {'ada': {'tokens': ['HASH']}, 'bob': {'tokens': ['HASH']}}}",
       "tenants.bob.tokens[0] must be in the file only once"},
      {"{'tenants': {'ada': {'admin': 'false'}}}", "tenants.ada.admin"},
      {"{'tenants': {'ada': {'memory_limit': '8 gigs'}}}", "tenants.ada.memory_limit"},
      {"{'limits': {'memory_limit': -1}}", "limits.memory_limit"},
      {"{'limits': {'store_limit': 'all'}}", "limits.store_limit"},
      {"{'tenants': {'ada': {'share': 0}}}", "tenants.ada.share must be a whole number above 0"},
      {"{'limits': {'max_sessions': 0}}", "limits.max_sessions"},
      {"{'limits': {'max_calls': 1.5}}", "limits.max_calls"},
      {"{'max_connections': 18446744073709551615}", "max_connections"},
      {"{'max_connections': 1e999}", "too large"},
      {"{'tls': true}", "tls must be an object"},
      {"{'tls': {'cert_file': 'a'}}", "tls.key_file must be given"},
      {"{'tls': {'cert_file': 'a', 'key_file': 'b', 'client_ca_file': ''}}", "tls.client_ca_file"},
  };
  for (const auto& [text, piece] : cases) {
    const absl::Status status = ParseConfig(Json(text), "").status();
    EXPECT_TRUE(Refused(status, kInvalidArgument, {piece})) << text;
    EXPECT_THAT(std::string(status.message()), Not(HasSubstr("SECRET")));
  }
}

TEST(ConfigTest, AFileThatIsHalfWrittenIsRefused) {
  const std::string whole = Json(kWhole);
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(Refused(ParseConfig(whole.substr(0, size), ""), kInvalidArgument)) << size;
  }
}

TEST(ConfigTest, ChangingOneByteNeverLetsEveryoneIn) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 2000; ++i) {
    std::string text = Json(kWhole);
    // Not in the comment, whose end would take the next line with it.
    const size_t first = text.find("\"tenants\"");
    text[first + random() % (text.size() - first)] = static_cast<char>(random());
    const absl::StatusOr<server::Config> config = ParseConfig(text, "");
    EXPECT_TRUE(!config.ok() || (config->tenants && config->tls)) << text;
  }
}

TEST(ConfigTest, AMistakeStopsTheStart) {
  const ScratchFolder folder;
  const std::string path = folder.Write("bad.json", Json("{'limits': {'max_session': 3}}"));
  EXPECT_THAT(ServerProcess::Refusal({"--config", path}),
              HasSubstr("bad.json: limits.max_session is unknown"));
  EXPECT_THAT(ServerProcess::Refusal({"--config", folder.Path("none.json")}),
              HasSubstr("cannot read " + folder.Path("none.json")));
}

TEST(ConfigTest, AMistakeOnReloadLeavesTheOldConfig) {
  ServerProcess server({.config = ThreeTenants()});
  const std::pair<std::string, const char*> cases[] = {
      {Json("{'tenants': {'bob': {'max_calls': 'many'}}}"), "tenants.bob.max_calls"},
      {"{}", "would let anyone in"},
      {Json("{'tenants': {}, 'tls': {'cert_file': 'a', 'key_file': 'b'}}"), "only at a restart"},
      {ThreeTenants(), "reloaded"}};
  for (const auto& [text, piece] : cases) {
    server.Reload(text);
    EXPECT_THAT(server.log(), HasSubstr(piece));
    Must(GetServerStatus({.address = server.address(), .token = TokenOf("ada")}));
    EXPECT_TRUE(Refused(GetServerStatus({.address = server.address()}),
                        absl::StatusCode::kUnauthenticated));
  }
}

}  // namespace
}  // namespace linalgd::test
