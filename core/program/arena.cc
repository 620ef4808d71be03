#include "core/program/arena.h"

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

namespace linalgd::core {
namespace {

class Arena final : public Allocator {
 public:
  Arena(std::byte* data, int64_t size, std::shared_ptr<Allocator> upstream)
      : next_(data), end_(data + size), upstream_(std::move(upstream)) {}

  absl::StatusOr<std::byte*> Allocate(int64_t size) override {
    std::vector<Block>& blocks = blocks_[Footprint(size)];
    if (const auto idle = std::ranges::find(blocks, false, &Block::held); idle != blocks.end()) {
      idle->held = true;
      return idle->data;
    }
    if (Footprint(size) > end_ - next_) return upstream_->Allocate(size);
    blocks.push_back({next_, true});
    return std::exchange(next_, next_ + Footprint(size));
  }

  void Deallocate(std::byte* data, int64_t size) override {
    std::vector<Block>& blocks = blocks_.at(Footprint(size));
    const auto own = std::ranges::find(blocks, data, &Block::data);
    if (own == blocks.end()) return upstream_->Deallocate(data, size);
    own->held = false;
  }

 private:
  struct Block {
    std::byte* data;
    bool held;
  };

  std::byte* next_;
  std::byte* const end_;
  const std::shared_ptr<Allocator> upstream_;
  std::unordered_map<int64_t, std::vector<Block>> blocks_;  // By their footprint.
};

}  // namespace

std::shared_ptr<Allocator> NewArena(std::byte* data, int64_t size,
                                    std::shared_ptr<Allocator> upstream) {
  return std::make_shared<Arena>(data, size, std::move(upstream));
}

}  // namespace linalgd::core
