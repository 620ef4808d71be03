// Stored files that are damaged, cut, newer or forged.

#include <fcntl.h>
#include <gmock/gmock.h>

#include <fstream>
#include <functional>

#include "tests/server/objects/replica.h"

namespace linalgd::server {
namespace {

constexpr absl::StatusCode kDataLoss = absl::StatusCode::kDataLoss;

class DamageTest : public StoreTest {
 protected:
  DamageTest() {
    Replica replica(root);
    const core::Buffer a = replica.Upload({4, 4}, {1, 2, 3, 4, 8, 1, 0, 2, 3, 9, 1, 1, 0, 0, 5, 1});
    Must(replica.Publish("model", {{"",
                                    {.factorization = Must(core::Factorization::Compute(
                                         *replica.stream, Method::kLu, a.view()))}}}));
    Must(replica.PublishAll("other", 7));
    path = replica.catalog.store()->PathOf("model");
    whole = test::ContentOf(path);
    head = Must(replica.catalog.Find("model")).head;
    manifest = Must(ReadManifest(Must(File::Open(disk, path, O_RDONLY)), head));
  }

  // What a restarted server makes of a file with this content.
  absl::Status Load(const std::string& content) const {
    std::ofstream(path, std::ios::binary) << content;
    return Replica(root).Attach("model").status();
  }

  // The same for a changed manifest, with checksums that are right.
  absl::Status LoadForged(const std::function<void(StoredFactorization&, std::string&)>& change) {
    Manifest forged = manifest;
    std::string content = whole.substr(0, head.manifest_offset);
    auto& lu = std::get<StoredFactorization>(forged.objects[0]);
    change(lu, content);
    for (auto& [name, array] : lu.arrays) {
      if (array.offset > std::ssize(content)) continue;
      array.crc32 = Crc32(
          BytesOf(content).subspan(array.offset, ByteCount(array.type.dtype, array.type.shape)));
    }
    File file = Must(File::Open(disk, path, O_WRONLY | O_TRUNC));
    Head forged_head = head;
    Must(file.Write(0, BytesOf(content)));
    Must(WriteManifest(file, forged, forged_head));
    Must(WriteHead(file, forged_head));
    return Replica(root).Attach("model").status();
  }

  Disk disk;
  std::string path;
  std::string whole;
  Head head;
  Manifest manifest;
};

TEST_F(DamageTest, EveryChangedByteIsRefusedByName) {
  // The bytes that pad an array mean nothing.
  std::vector<bool> matters(whole.size(), true);
  std::fill(matters.begin() + kHeadBytes, matters.begin() + head.manifest_offset, false);
  for (const auto& [name, array] : std::get<StoredFactorization>(manifest.objects[0]).arrays) {
    std::fill_n(matters.begin() + array.offset, ByteCount(array.type.dtype, array.type.shape),
                true);
  }
  for (size_t place = 0; place < whole.size(); place += place > 300 && place < 4000 ? 37 : 1) {
    if (!matters[place]) continue;
    std::string content = whole;
    content[place] ^= 1;
    EXPECT_TRUE(Refused(Load(content), kDataLoss, {"'model'", "damaged"})) << place;
  }
  Must(Load(whole));
}

TEST_F(DamageTest, ACutFileIsRefusedByNameAndTheRestLoad) {
  for (size_t size = 0; size < whole.size(); size += 53) {
    EXPECT_TRUE(Refused(Load(whole.substr(0, size)), kDataLoss, {"'model'", "cut short"})) << size;
    Replica replica(root);
    EXPECT_EQ(Must(replica.ValueOf("other")), 7);
    EXPECT_TRUE(Must(replica.catalog.List()).contains("other"));
  }
  EXPECT_TRUE(Refused(Load(whole + "x"), kDataLoss, {"'model'", "grown"}));
}

TEST_F(DamageTest, ANewerFileIsRefusedByName) {
  EXPECT_TRUE(Refused(Load("linalgd-store 2\nanything"), test::kFailedPrecondition,
                      {"'model'", "format 2", "newer server"}));
}

TEST_F(DamageTest, ADamagedNameCanBePublishedAgainOrRemoved) {
  Replica replica(root);
  EXPECT_FALSE(Load("rubbish").ok());
  EXPECT_GT(Must(replica.PublishAll("model", 3)), head.generation);
  EXPECT_EQ(Must(Replica(root).ValueOf("model")), 3);
  EXPECT_FALSE(Load("rubbish").ok());
  Must(replica.catalog.Unpublish("model"));
  EXPECT_TRUE(Refused(replica.Attach("model"), test::kNotFound));
}

TEST_F(DamageTest, AFileUnderAnotherNameIsRefused) {
  Replica replica(root);
  EXPECT_TRUE(Refused(Load(test::ContentOf(replica.catalog.store()->PathOf("other"))), kDataLoss,
                      {"'model'", "another name"}));
  EXPECT_EQ(Must(replica.catalog.List()).size(), 1);
}

TEST_F(DamageTest, APermutationIsChecked) {
  const auto load = [&](const std::array<int32_t, 4>& rows) {
    return LoadForged([&](StoredFactorization& lu, std::string& content) {
      std::memcpy(&content[lu.arrays["permutation"].offset], rows.data(), sizeof(rows));
    });
  };
  Must(load({3, 1, 0, 2}));
  EXPECT_TRUE(Refused(load({0, 1, 2, 4}), kDataLoss, {"permutation"}));
  EXPECT_TRUE(Refused(load({0, -1, 2, 3}), kDataLoss, {"permutation"}));
  EXPECT_TRUE(Refused(load({0, 1, 1, 3}), kDataLoss, {"permutation"}));
}

TEST_F(DamageTest, TypesAndPlacesAreChecked) {
  using Lu = StoredFactorization;
  EXPECT_TRUE(Refused(LoadForged([](Lu& lu, auto&) { lu.type.input.shape = {5, 5}; }), kDataLoss,
                      {"lacks its packed"}));
  EXPECT_TRUE(Refused(LoadForged([](Lu& lu, auto&) { lu.arrays.erase("info"); }), kDataLoss,
                      {"lacks its info"}));
  EXPECT_TRUE(Refused(LoadForged([](Lu& lu, auto&) { lu.type.input.shape = {2, 8}; }),
                      test::kFailedPrecondition, {"'model'", "square"}));
  EXPECT_TRUE(Refused(LoadForged([](Lu& lu, auto&) { lu.arrays["info"].offset = INT64_MAX; }),
                      test::kFailedPrecondition, {"do not fit"}));
}

}  // namespace
}  // namespace linalgd::server
