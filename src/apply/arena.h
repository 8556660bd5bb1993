// Memory for many small things that all die together.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "base/byte_buffer.h"

namespace redomirror {

class Arena {
 public:
  // Unwritten room for `count` items, which stays where it is until clear().
  template <class T>
  T* allocate(std::size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= alignment);
    const std::size_t size = (count * sizeof(T) + alignment - 1) / alignment * alignment;
    if (current_ == nullptr || current_->capacity() - current_->size() < size) next_block(size);
    used_ += size;
    return reinterpret_cast<T*>(current_->extend(size));
  }

  std::size_t used() const { return used_; }

  // Keeps the ordinary blocks for reuse.
  void clear() {
    std::erase_if(blocks_, [](const ByteBuffer& block) { return block.size() > block_size; });
    for (ByteBuffer& block : blocks_) block.clear();
    current_ = nullptr;
    blocks_in_use_ = 0;
    used_ = 0;
  }

 private:
  static constexpr std::size_t alignment = 8;
  static constexpr std::size_t block_size = std::size_t{256} << 10;
  static constexpr std::size_t first_block_size = block_size / 16;  // A quiet mirror needs no more.

  void next_block(std::size_t size) {
    if (blocks_in_use_ == blocks_.size()) blocks_.emplace_back();
    current_ = &blocks_[blocks_in_use_++];
    current_->prepare(std::max(size, blocks_in_use_ == 1 ? first_block_size : block_size));
  }

  std::vector<ByteBuffer> blocks_;
  ByteBuffer* current_ = nullptr;
  std::size_t blocks_in_use_ = 0;
  std::size_t used_ = 0;
};

}  // namespace redomirror
