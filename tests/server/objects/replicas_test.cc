// One store under several servers, and its limits.

#include <gmock/gmock.h>

#include <set>
#include <thread>

#include "tests/server/objects/replica.h"

namespace linalgd::server {
namespace {

using test::kNotFound;
using test::kResourceExhausted;

TEST_F(StoreTest, ReplicasSeeEachOthersChangesAtOnce) {
  Replica one(root);
  Replica two(root);
  EXPECT_TRUE(Refused(two.ValueOf("model"), kNotFound));
  EXPECT_EQ(Must(one.PublishAll("model", 1)), 1);
  EXPECT_EQ(Must(two.ValueOf("model")), 1);
  EXPECT_EQ(Must(two.PublishAll("model", 2)), 2);
  EXPECT_EQ(Must(one.ValueOf("model")), 2);
  Must(one.catalog.Unpublish("model"));
  EXPECT_TRUE(Refused(two.ValueOf("model"), kNotFound));
  EXPECT_TRUE(Refused(two.catalog.Unpublish("model"), kNotFound));
  EXPECT_EQ(Must(Replica(root).PublishAll("model", 3)), 3);
}

TEST_F(StoreTest, AGenerationIsLoadedOnceAndFreedWhenAnotherServerReplacesIt) {
  Replica one(root);
  Replica two(root);
  Must(one.PublishAll("model", 1));
  EXPECT_EQ(Must(two.Attach("model"))["a"].buffer, Must(two.Attach("model"))["a"].buffer);
  two.catalog.DropOutdated();
  EXPECT_GT(two.memory->used(), 0);
  Must(one.PublishAll("model", 2));
  two.catalog.DropOutdated();
  EXPECT_EQ(two.memory->used(), 0);
}

TEST_F(StoreTest, WritersAtOnceGetOneOrderOfGenerations) {
  constexpr int kWriters = 4;
  constexpr int kEach = 25;
  std::vector<std::map<uint64_t, double>> drawn(kWriters);
  {
    std::vector<std::jthread> threads;
    threads.reserve(kWriters);
    for (int writer = 0; writer < kWriters; ++writer) {
      threads.emplace_back([&, writer] {
        Replica replica(root);
        for (int value = writer * kEach; value < (writer + 1) * kEach; ++value) {
          const uint64_t number = replica.PublishAll("model", value).value();
          drawn[writer][number] = value;
          EXPECT_GE(replica.catalog.Find("model").value().head.generation, number);
          EXPECT_TRUE(replica.ValueOf("model").ok());
          EXPECT_TRUE(replica.catalog.store()->RemoveLeftovers().ok());
        }
      });
    }
  }
  std::map<uint64_t, double> all;
  for (auto& some : drawn) all.merge(some);
  ASSERT_EQ(all.size(), kWriters * kEach);
  EXPECT_EQ(Must(Replica(root).ValueOf("model")), all.rbegin()->second);
}

TEST_F(StoreTest, NumbersGoOnWhenTheCounterIsLost) {
  Replica replica(root);
  for (const char* name : {"a", "b", "c"}) Must(replica.PublishAll(name, 1));
  std::filesystem::remove(
      std::filesystem::path(replica.catalog.store()->PathOf("a")).replace_filename("generation"));
  EXPECT_EQ(Must(replica.PublishAll("a", 2)), 4);
}

TEST_F(StoreTest, TheLimitCountsWhatAllReplicasHaveStored) {
  constexpr int64_t kCount = 10'000;
  constexpr int64_t kEach = 2 * kCount * sizeof(double);
  Replica one(root);
  Replica two(root);
  for (Replica* const replica : {&one, &two}) replica->catalog.store()->set_limit(kEach * 5 / 2);
  Must(one.PublishAll("a", 1, kCount));
  Must(two.PublishAll("b", 1, kCount));
  EXPECT_TRUE(Refused(one.PublishAll("c", 1, kCount), kResourceExhausted, {"'c'", "store_limit"}));
  EXPECT_TRUE(Refused(one.PublishAll("a", 2, 2 * kCount), kResourceExhausted));
  EXPECT_EQ(Must(one.ValueOf("a")), 1);
  EXPECT_EQ(PartialFiles(), 0);

  Must(one.PublishAll("a", 2, kCount));
  Must(two.catalog.Unpublish("b"));
  Must(one.PublishAll("c", 1, kCount));
}

TEST_F(StoreTest, ALoadCountsAgainstTheMemoryOfWhoeverAttaches) {
  Must(Replica(root).PublishAll("model", 1, 1000));
  Replica replica(root);
  replica.memory->set_limit(10'000);
  EXPECT_TRUE(Refused(replica.ValueOf("model"), kResourceExhausted, {"'model'", "the quota"}));
  EXPECT_EQ(replica.memory->used(), 0);
  replica.memory->set_limit(20'000);
  EXPECT_EQ(Must(replica.ValueOf("model")), 1);
}

TEST_F(StoreTest, ALoadMakesRoomByDroppingWhatNobodyHolds) {
  Replica publisher(root);
  for (const char* name : {"held", "idle", "new"}) Must(publisher.PublishAll(name, 1, 1000));
  Replica replica(root);
  replica.memory->set_limit(40'000);
  const Object held = Must(replica.Attach("held"))["b"];
  Must(replica.Attach("idle"));
  const Object fresh = Must(replica.Attach("new"))["a"];
  EXPECT_EQ(Must(replica.Attach("held"))["b"].buffer, held.buffer);
  EXPECT_TRUE(Refused(replica.Attach("idle"), kResourceExhausted));
}

}  // namespace
}  // namespace linalgd::server
