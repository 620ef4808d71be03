// Tokens, and what one tenant can see of another.

#include <gmock/gmock.h>

#include <set>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "proto/token.h"
#include "tests/server/support/caller.h"
#include "tests/server/support/server_process.h"

namespace linalgd::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr char kReflection[] = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo";
// A ServerReflectionRequest with `list_services`.
constexpr char kListServices[] = "\x3a\x01*";

// Ada has a matrix, its LU and a program as handles 1 to 3, and has published the LU as "model".
class TenantsTest : public testing::Test {
 protected:
  void SetUp() override {
    ada.OpenSession();
    ada.Do("copy { source { tensor { shape: [1, 1] values: 42 } } output { new_handle: 1 } }");
    ada.Do("factorize { method: METHOD_LU a { view { handle: 1 } } new_handle: 2 }");
    ada.Do("create_program { results { handle: 1 } new_handle: 3 }");
    ada.Do("publish { name: 'model' members { factorization: 2 } }");
  }
  void ExpectAdaUnharmed() {
    EXPECT_THAT(ada.Values(1), ElementsAre(42));
    EXPECT_EQ(ada.Do("attach { name: 'model' }").objects(0).method(), v1::METHOD_LU);
  }

  ConnectOptions As(const std::string& tenant) const {
    return {.address = server.address(), .token = TokenOf(tenant)};
  }

  ServerProcess server{{.config = ThreeTenants(), .flags = {"--log-level", "debug"}}};
  Caller ada{As("ada")};
  Caller bob{As("bob")};
};

TEST_F(TenantsTest, NoCallButHealthAnswersWithoutAKnownToken) {
  const std::string token = TokenOf("ada");
  for (const std::string& authorization :
       {std::string(), std::string("Bearer"), std::string("Bearer wrong"), token, "Basic " + token,
        "Bearer " + token + "x", "Bearer " + token.substr(0, token.size() - 1),
        "Bearer " + wire::HashToken(token)}) {
    SCOPED_TRACE(authorization);
    Caller stranger({.address = server.address()});
    stranger.session_id = ada.session_id;
    if (!authorization.empty()) stranger.metadata.emplace("authorization", authorization);
    for (const auto* method : ServiceMethods()) {
      const auto call = stranger.Start(std::string(method->name()));
      EXPECT_EQ(call->Receive(), std::nullopt) << method->name();
      EXPECT_TRUE(Refused(call->Finish(), kUnauthenticated, {"token"})) << method->name();
    }
    const auto reflection = stranger.Connect(kReflection);
    reflection->Send(kListServices);
    EXPECT_EQ(reflection->Receive(), std::nullopt);
    EXPECT_TRUE(Refused(reflection->Finish(), kUnauthenticated));
    EXPECT_EQ(stranger.Health(), "SERVING");
  }
  ExpectAdaUnharmed();
  EXPECT_THAT(server.log(), Not(testing::AnyOf(HasSubstr(token), HasSubstr(ada.session_id))));
}

TEST_F(TenantsTest, TheServerHasNoServiceThatTheseTestsLeaveOut) {
  const auto reflection = ada.Connect(kReflection);
  reflection->Send(kListServices);
  google::protobuf::UnknownFieldSet response;
  google::protobuf::UnknownFieldSet list;
  Must(response.ParseFromString(reflection->Receive().value_or("")));
  Must(!response.empty() &&
       list.ParseFromString(response.field(response.field_count() - 1).length_delimited()));
  std::set<std::string> others;
  for (int i = 0; i < list.field_count(); ++i) {
    const std::string name(list.field(i).length_delimited().substr(2));
    if (!name.starts_with("grpc.reflection.") && name != "grpc.health.v1.Health") {
      others.insert(name);
    }
  }
  EXPECT_THAT(others, ElementsAre("linalgd.v1.LinalgService"));
}

TEST_F(TenantsTest, AnotherTenantsSessionIsNotFoundByAnyCall) {
  const uint64_t transfer = ada.Do("begin_read { source { handle: 1 } }").transfer_id();
  for (const char* tenant : {"bob", "root"}) {
    Caller other(As(tenant));
    Caller guesser(As(tenant));
    other.session_id = ada.session_id;
    guesser.session_id = "0123456789abcdef0123456789abcdef";
    std::set<std::string> without_session;
    for (const auto* method : ServiceMethods()) {
      const std::string name(method->name());
      if (method->input_type()->FindFieldByName("session_id") == nullptr) {
        without_session.insert(name);
        continue;
      }
      const std::string text =
          name == "Read" ? absl::StrCat("transfer_id: ", transfer, " size_bytes: 8") : "";
      const absl::Status status = other.Try(name, text);
      EXPECT_TRUE(Refused(status, kNotFound)) << name;
      EXPECT_EQ(status, guesser.Try(name, text)) << name << " tells that the session exists";
    }
    EXPECT_THAT(without_session,
                ElementsAre("EvictSession", "GetStatus", "ListSessions", "OpenSession"));
  }
  ExpectAdaUnharmed();
}

TEST_F(TenantsTest, AnotherTenantsHandlesAndNamesAreNotFoundByAnyOp) {
  const std::map<std::string, std::string> ops_with_references = {
      {"fill", "x { handle: 1 } value { number: 0 }"},
      {"scal", "x { handle: 1 } alpha: 0"},
      {"mean", "x { view { handle: 1 } }"},
      {"copy", "source { view { handle: 1 } }"},
      {"map", "kind: MAP_KIND_ABS a { view { handle: 1 } }"},
      {"reduce", "kind: REDUCE_KIND_SUM x { view { handle: 1 } }"},
      {"matmul", "a { view { handle: 1 } } b { view { handle: 1 } }"},
      {"scan", "kind: REDUCE_KIND_SUM x { view { handle: 1 } }"},
      {"sort", "x { view { handle: 1 } }"},
      {"search", "sorted { tensor { shape: 1 values: 1 } } values { view { handle: 1 } }"},
      {"take", "x { view { handle: 1 } } indices { tensor { dtype: DATA_TYPE_I8 values: 0 } }"},
      {"put",
       "x { handle: 1 } indices { tensor { dtype: DATA_TYPE_I8 values: 0 } } values { tensor { "
       "values: 1 } }"},
      {"compress",
       "mask { tensor { dtype: DATA_TYPE_BOOL shape: [1, 1] values: 1 } } x { view { handle: 1 } } "
       "count: 1"},
      {"random", "distribution: DISTRIBUTION_NORMAL shape: [1, 1] output { view { handle: 1 } }"},
      {"factorize", "method: METHOD_LU a { view { handle: 1 } }"},
      {"info", "factorization: 2"},
      {"solve", "factorization: 2 b { tensor { shape: 1 values: 1 } }"},
      {"extract", "factorization: 2 part: PART_U"},
      {"logdet", "factorization: 2"},
      {"rcond", "factorization: 2"},
      {"update", "factorization: 2 v { tensor { shape: 1 values: 1 } }"},
      {"append", "factorization: 2 columns { view { handle: 1 } } corner { view { handle: 1 } }"},
      {"create_program", "ops { rcond { factorization: 2 output { new_handle: 9 } } }"},
      {"call", "program: 3"},
      {"begin_write", "destination { handle: 1 }"},
      {"begin_read", "source { handle: 1 }"},
      {"publish", "name: 'stolen' members { factorization: 2 }"},
      {"attach", "name: 'model'"},
      {"unpublish", "name: 'model'"}};
  bob.OpenSession();
  std::set<std::string> others;
  const auto& kinds = *v1::Op::descriptor()->FindOneofByName("kind");
  for (int i = 0; i < kinds.field_count(); ++i) {
    const std::string kind(kinds.field(i)->name());
    if (!ops_with_references.contains(kind)) {
      others.insert(kind);
      continue;
    }
    const std::string& op = ops_with_references.at(kind);
    const std::string ops = absl::StrCat("ops { ", kind, " { ", op, " } }");
    EXPECT_TRUE(Refused(bob.Try("Run", ops), kNotFound)) << kind;
    for (const auto* method : ServiceMethods()) {
      const auto* field = method->input_type()->FindFieldByName("op");
      if (field == nullptr || field->message_type() != kinds.field(i)->message_type()) continue;
      EXPECT_TRUE(Refused(bob.Try(std::string(method->name()), "op { " + op + " }"), kNotFound));
    }
    Caller streaming(As("bob"));
    streaming.OpenSession();
    const auto stream = streaming.Start("StreamOps", "first_sequence: 1 " + ops);
    stream->Next<v1::StreamOpsResponse>();
    EXPECT_EQ(stream->Next<v1::StreamOpsResponse>().replies(0).error().code(),
              static_cast<int>(kNotFound));
  }
  EXPECT_THAT(others, ElementsAre("acknowledge_error", "create_buffer", "end_transfer", "free",
                                  "list_published", "synchronize"));
  bob.Do("free { handles: [1, 2] }");
  EXPECT_THAT(bob.Do("list_published {}").names(), IsEmpty());
  bob.Do("publish { name: 'model' members { array { tensor { values: 7 } } } }");
  ExpectAdaUnharmed();
}

TEST_F(TenantsTest, NewMemoryIsZeroAfterAnotherTenantHasUsedIt) {
  for (const int64_t size : {1, 255, 4097, 100'000, 3'000'000}) {
    {
      Session first = Must(Session::Connect(As("ada")));
      const Array secret = Must(first.Full({size}, 0xAB, DType::kU8));
      Must(first.Synchronize());
    }
    Session second = Must(Session::Connect(As("bob")));
    EXPECT_TRUE(SameBits(Must(Must(second.Zeros({size}, DType::kU8)).Read()),
                         Must(HostArray::Zeros(DType::kU8, {size}))));
  }
}

TEST(StaleMemoryTest, ACutUploadAndANewBufferShowNothingOfWhatTheMemoryHeld) {
  ServerProcess server({.faulty = true});
  Caller caller({.address = server.address()});
  caller.OpenSession();
  caller.Do("create_buffer { shape: 8 new_handle: 1 }");
  EXPECT_THAT(caller.Values(1), testing::AllOf(Not(IsEmpty()), Each(0)));
  // A view with gaps is staged in memory that is not cleared.
  const std::string view = "{ handle: 1 layout { shape: 4 strides: 2 } }";
  const uint64_t transfer = caller.Do("begin_write { destination " + view + " }").transfer_id();
  const std::string range = absl::StrCat("transfer_id: ", transfer, " size_bytes: 32");
  EXPECT_TRUE(Refused(caller.Try("Read", range), kFailedPrecondition));
  EXPECT_TRUE(Refused(caller.Try("Run", "ops { begin_read { source " + view + " } }"),
                      kFailedPrecondition, {"cut short"}));
}

TEST_F(TenantsTest, OnlyAnAdminSeesAndClosesTheSessionsOfOthers) {
  EXPECT_THAT(Must(ListSessions(As("bob"))), IsEmpty());
  bob.OpenSession();
  const SessionSummary own = Must(ListSessions(As("ada"))).at(0);
  EXPECT_EQ(own.tenant, "ada");
  EXPECT_EQ(own.memory_used_bytes, ada.Status().memory_used_bytes());
  EXPECT_EQ(Must(ListSessions(As("root"))).size(), 2);

  EXPECT_TRUE(Refused(EvictSession(own.number, As("bob")), absl::StatusCode::kPermissionDenied));
  ExpectAdaUnharmed();
  Must(EvictSession(own.number, As("root")));
  EXPECT_TRUE(Refused(ada.Try("RenewSession"), kNotFound, {"session is gone"}));
  EXPECT_TRUE(Refused(EvictSession(own.number, As("root")), kNotFound));
  Must(bob.Try("RenewSession"));
}

TEST_F(TenantsTest, ATokenIsReplacedWithoutARestartAndItsTenantKeepsAllItHolds) {
  const auto stream = ada.Start("StreamOps");
  stream->Next<v1::StreamOpsResponse>();
  server.Reload(absl::StrReplaceAll(ThreeTenants(), {{wire::HashToken(TokenOf("ada")),
                                                      wire::HashToken("renewed")}}),
                /*hang_up=*/false);
  ASSERT_TRUE(Eventually([&] { return absl::IsUnauthenticated(ada.Try("GetStatus")); }));
  stream->Send(
      ada.Request("StreamOps", "first_sequence: 1 ops { scal { x { handle: 1 } alpha: 0 } }"));
  EXPECT_EQ(stream->Receive(), std::nullopt);

  ada.metadata = {{"authorization", "bearer renewed"}};
  ExpectAdaUnharmed();
}

TEST_F(TenantsTest, ATenantThatIsRemovedLosesAllItHoldsAlsoWithACallOpen) {
  const auto stream = ada.Start("StreamOps");
  stream->Next<v1::StreamOpsResponse>();
  server.Reload(R"({"tenants": {)" + TenantEntry("bob") + "}}");
  EXPECT_TRUE(Eventually([&] { return bob.Status().memory_used_bytes() == 0; }));
  EXPECT_EQ(stream->Receive(), std::nullopt);
}

TEST_F(TenantsTest, LinalgMakesATokenThatWorks) {
  const auto make = [] {
    Process linalg({Program("linalg"), "token"});
    EXPECT_EQ(linalg.Wait(), 0);
    const std::string out = linalg.out();
    EXPECT_THAT(out,
                testing::MatchesRegex("token linalgd_[0-9a-f]{32}\nhash  sha256:[0-9a-f]{64}\n"));
    return std::vector<std::string>(absl::StrSplit(out, absl::ByAnyChar(" \n"), absl::SkipEmpty()));
  };
  const std::vector<std::string> words = make();
  EXPECT_NE(words.at(1), make().at(1));
  server.Reload(R"({"tenants": {"eve": {"tokens": [")" + words.at(3) + R"("]}}})");
  ASSERT_TRUE(Eventually([&] { return !ada.Try("GetStatus").ok(); }));

  const ScratchFolder folder;
  const std::string address = "--address=" + server.address();
  EXPECT_EQ(Process({Program("linalg"), address, "status"}, {"LINALGD_TOKEN=" + words[1]}).Wait(),
            0);
  EXPECT_EQ(Process({Program("linalg"), address, "--token-file",
                     folder.Write("token", words[1] + "\n"), "status"})
                .Wait(),
            0);
  Process without({Program("linalg"), address, "status"});
  EXPECT_EQ(without.Wait(), 1);
  EXPECT_THAT(without.err(), HasSubstr("LINALGD_TOKEN"));
}

TEST_F(TenantsTest, LinalgListsSessionsAndClosesOne) {
  const auto sessions = [&](const std::string& tenant, const std::string& flag, int status) {
    std::vector<std::string> command = {Program("linalg"), "--address", server.address(),
                                        "sessions"};
    if (!flag.empty()) command.push_back(flag);
    Process linalg(command, {"LINALGD_TOKEN=" + TokenOf(tenant)});
    EXPECT_EQ(linalg.Wait(), status) << linalg.err();
    return linalg.out() + linalg.err();
  };
  const std::string table = sessions("root", "", 0);
  EXPECT_THAT(table, testing::ContainsRegex("\n +1 +ada .*B .*127\\.0\\.0\\.1"));
  EXPECT_THAT(table, Not(HasSubstr(ada.session_id)));
  EXPECT_THAT(sessions("ada", "--json", 0),
              HasSubstr(absl::StrCat("\"memory_used_bytes\":", ada.Status().memory_used_bytes())));
  EXPECT_EQ(sessions("bob", "--json", 0), "[]\n");
  EXPECT_THAT(sessions("bob", "--close=1", 1), HasSubstr("only an admin"));
  sessions("root", "--close=1", 0);
  EXPECT_EQ(sessions("root", "--json", 0), "[]\n");
}

}  // namespace
}  // namespace linalgd::test
