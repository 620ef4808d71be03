// A server with several devices.

#include <gmock/gmock.h>

#include <thread>

#include "linalgd/client.h"
#include "server/app/devices.h"
#include "tests/server/support/server_process.h"
#include "tests/support/host_arrays.h"
#include "tests/support/matchers.h"

namespace linalgd::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Field;

TEST(DeviceListTest, NamesEachDeviceOnceAndRefusesTheRest) {
  using server::ParseDevices;
  EXPECT_THAT(Must(ParseDevices("auto")), ElementsAre("auto"));
  EXPECT_THAT(Must(ParseDevices("cpu")), ElementsAre("cpu"));
  EXPECT_THAT(Must(ParseDevices("cpu,cpu")), ElementsAre("cpu:0", "cpu:1"));
  EXPECT_THAT(Must(ParseDevices("cuda,cuda:2,1")), ElementsAre("cuda:0", "cuda:2", "cuda:1"));
  EXPECT_TRUE(Refused(ParseDevices("cuda,cuda:0"), kInvalidArgument, {"cuda:0 comes twice"}));
  for (const char* mixed : {"cuda,cpu", "cpu,cuda:1", "cpu,1"}) {
    EXPECT_TRUE(Refused(ParseDevices(mixed), kInvalidArgument, {mixed, "either GPUs or cpu"}));
  }
  for (const char* wrong : {"", "0", "gpu", "cuda,", "cuda:-1", "cuda:x", "auto,cuda", "cpu:0"}) {
    EXPECT_TRUE(Refused(ParseDevices(wrong), kInvalidArgument, {"expected auto, cpu"})) << wrong;
  }
}

class PlacementTest : public testing::Test {
 protected:
  Session Open(const std::string& device = "") const {
    return Must(Session::Connect({.address = server.address(), .device = device}));
  }
  ServerStatus Status() const { return Must(GetServerStatus({.address = server.address()})); }
  int64_t Used(int device) const { return Status().devices.at(device).memory_used_bytes; }

  ServerProcess server{{.flags = {"--device", "cpu,cpu,cpu", "--memory-limit", "32MiB"}}};
};

TEST_F(PlacementTest, SessionsThatOpenAtOnceSpreadEvenly) {
  std::vector<std::optional<Session>> sessions(12);
  {
    std::vector<std::jthread> threads;
    threads.reserve(sessions.size());
    for (auto& session : sessions) threads.emplace_back([&] { session = Open(); });
  }
  EXPECT_THAT(Status().devices, Each(Field(&DeviceStatus::sessions, 4)));
  EXPECT_EQ(Status().memory_limit_bytes, 96 << 20);
}

TEST_F(PlacementTest, ANewSessionGoesWhereTheMostRoomIs) {
  std::vector<Session> sessions;
  std::vector<Array> arrays;
  for (const auto& [device, mib] : {std::pair("cpu:0", 8), {"cpu:1", 2}, {"cpu:2", 16}}) {
    Session& session = sessions.emplace_back(Open(device));
    EXPECT_EQ(session.device_id(), device);
    arrays.push_back(Must(session.Zeros({mib << 20}, DType::kU8)));
    Must(session.Synchronize());
  }
  const Session first = Open();
  EXPECT_EQ(first.device_id(), "cpu:1");
  EXPECT_EQ(Open().device_id(), "cpu:1");
  EXPECT_EQ(Must(ListSessions({.address = server.address()})).at(2).device, "cpu:2");

  const absl::StatusOr<Array> too_large = sessions[2].Zeros({20 << 20}, DType::kU8);
  EXPECT_TRUE(Refused(sessions[2].Synchronize(), kResourceExhausted, {"cpu:2"}));
}

TEST_F(PlacementTest, AnUnknownDeviceIsRefusedWithThoseThatExist) {
  EXPECT_TRUE(Refused(Session::Connect({.address = server.address(), .device = "cuda:0"}),
                      kNotFound, {"'cuda:0'", "cpu:0, cpu:1, cpu:2"}));
  EXPECT_EQ(Status().sessions, 0);
}

TEST_F(PlacementTest, WhatIsAttachedFromAnotherDeviceGivesTheSameBits) {
  Session home = Open("cpu:0");
  Session away = Open("cpu:2");
  const HostArray b = GaussianArray(DType::kF64, {3, 40, 2}, 1);
  const Array a = Must(home.AsArray(GaussianArray(DType::kF64, {3, 40, 40}, 2)));
  const Array spd = Must(Matmul(a, Must(a.Transpose())));
  // More than one piece of the copy between devices.
  const HostArray large = RandomBits(DType::kU8, {(9 << 20) + 1}, 3);
  const Array large_there = Must(home.AsArray(large));
  for (const Method method : {Method::kLu, Method::kCholesky, Method::kQr}) {
    const Factorization f = Must(home.Factorize(spd, method));
    const uint64_t generation = Must(home.Publish("model", {{"f", &f}, {"large", large_there}}));
    {
      const Attachment model = Must(away.Attach("model"));
      EXPECT_EQ(model.generation, generation);
      EXPECT_TRUE(SameBits(Must(model.arrays.at("large").Read()), large));
      const Array x = Must(model.factorizations.at("f").Solve(Must(away.AsArray(b))));
      EXPECT_TRUE(SameBits(Must(x.Read()), Must(Must(f.Solve(Must(home.AsArray(b)))).Read())));
    }
    Must(away.Synchronize());
    Must(home.Unpublish("model"));
  }
}

TEST_F(PlacementTest, ADeviceGetsOneCopyWhichGoesWithTheNameAndItsLastUser) {
  constexpr int64_t kSize = 1 << 20;
  {
    Session home = Open("cpu:0");
    Must(home.Publish("x", {{"", Must(home.Zeros({kSize}, DType::kU8))}}));
  }
  Session one = Open("cpu:1");
  Session other = Open("cpu:1");
  std::optional<Attachment> first = Must(one.Attach("x"));
  Must(other.Attach("x"));
  Must(other.Unpublish("x"));
  EXPECT_EQ(Used(0), 0);
  EXPECT_EQ(Used(1), kSize);
  first.reset();
  Must(one.Synchronize());
  EXPECT_EQ(Used(1), 0);
}

TEST_F(PlacementTest, AttachingWithoutRoomForTheCopyFailsAndLosesNothing) {
  Session home = Open("cpu:0");
  Session away = Open("cpu:1");
  Must(home.Publish("x", {{"", Must(home.Full({8 << 20}, 7, DType::kU8))}}));
  std::optional<Array> ballast = Must(away.Zeros({30 << 20}, DType::kU8));
  EXPECT_TRUE(Refused(away.Attach("x"), kResourceExhausted, {"cpu:1"}));
  ballast.reset();
  EXPECT_EQ(Must(Must(away.Attach("x")).arrays.at("").Read()).bytes().back(), std::byte{7});
}

TEST_F(PlacementTest, AWorkerPublishesOnlyWhereTheNameIsMissing) {
  int calls = 0;
  const auto publish = [&](Session& session) {
    ++calls;
    return session.Publish("x", {{"", Must(session.Eye(2))}}).status();
  };
  Session session = Open();
  EXPECT_EQ(Must(session.Attach("x", publish)).generation, 1);
  EXPECT_EQ(Must(session.Attach("x", publish)).generation, 1);
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(Refused(session.Attach("y", publish), kNotFound, {"'y'"}));
}

}  // namespace
}  // namespace linalgd::test
